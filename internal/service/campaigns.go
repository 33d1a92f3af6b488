package service

import (
	"context"
	"runtime"
	"time"

	"github.com/purchased/purchased/internal/campaign"
)

// How soon a worker notices a started campaign, or a lane that has rested.
const campaignPoll = 100 * time.Millisecond

func (s *Service) addCampaigns() {
	if s.config.runs(RoleAPI) {
		store := campaign.NewStore(s.pool)
		s.repeat("prune abandoned uploads", func(ctx context.Context) (bool, error) { return false, store.PruneUploads(ctx) })
		s.repeat("fold claim counts", store.FoldClaimCounts)
	}
	if !s.config.runs(RoleDispatcher) {
		return
	}
	worker := &campaign.Worker{Pool: s.pool, Appended: s.dispatcher.Nudge}
	// Two at least, so that one computes while the other commits, but never
	// more than a quarter of the connections.
	for range max(1, min(max(2, runtime.GOMAXPROCS(0)/2), int(s.config.DatabaseConnections)/4)) {
		s.repeat("deliver campaigns", func(ctx context.Context) (bool, error) {
			worked, err := worker.Step(ctx)
			if !worked && err == nil {
				rest(ctx, campaignPoll)
			}
			return true, err
		})
	}
}
