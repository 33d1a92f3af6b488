package campaign_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
)

// BenchmarkDelivery pays b.N recipients with two workers, as the service does on two cores.
func BenchmarkDelivery(b *testing.B) {
	for _, kind := range []string{"same", "by-row"} {
		b.Run(kind, func(b *testing.B) {
			f, c := openFixture(b), content(campaign.OnGrant)
			if kind == "by-row" {
				c = byRow(campaign.OnGrant)
			}
			var file strings.Builder
			file.WriteString("user_id,prize,potions\n")
			for n := range b.N {
				fmt.Fprintf(&file, "user%08d,%d,%d\n", n, 1+n%5000, 1+n%3)
			}
			f.must(f.Put(b.Context(), id, c))
			began := time.Now()
			require.NoError(b, f.upload(file.String()))
			uploading := time.Since(began)
			f.must(f.Start(b.Context(), id, anyone))
			b.ResetTimer()
			var workers sync.WaitGroup
			for range 2 {
				workers.Go(func() {
					for worked, err := true, error(nil); worked && assert.NoError(b, err); {
						worked, err = f.worker.Step(b.Context())
					}
				})
			}
			workers.Wait()
			require.EqualValues(b, b.N, f.finish().Delivered)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "recipients/s")
			b.ReportMetric(uploading.Seconds(), "upload-s")
		})
	}
}

// BenchmarkLargeMailbox reads for a player with 100,000 mails, 200 of them campaigns'.
func BenchmarkLargeMailbox(b *testing.B) {
	f := openFixture(b)
	for n := range 100 {
		f.send(purchase.CampaignID(fmt.Sprint("granted", n)), content(campaign.OnGrant))
		f.send(purchase.CampaignID(fmt.Sprint("open", n)), content(campaign.OnClaim))
	}
	f.notes(99_800)
	began := time.Now()
	f.summary()
	b.Log("the first summary took", time.Since(began))

	measure := func(name string, read func() error) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				require.NoError(b, read())
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
	for _, state := range []string{"unread", "read"} {
		measure(state+"/summary", func() error { return errOf(f.Mailbox().Summary(b.Context(), player(1))) })
		for _, filter := range []notifier.Filter{notifier.AllMail, notifier.UnreadMail, notifier.ClaimableMail} {
			measure(fmt.Sprintf("%s/list=%s", state, filter), func() error {
				return errOf(f.Mailbox().List(b.Context(), player(1), filter, notifier.MailID{}, 100))
			})
		}
		f.exec(`UPDATE mailbox_filed SET read_at = now() WHERE campaign_id IS NULL AND read_at IS NULL; ANALYZE`)
	}
}
