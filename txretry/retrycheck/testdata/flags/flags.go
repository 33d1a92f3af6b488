package flags

import (
	"golang.org/x/sync/semaphore"

	"github.com/purchased/purchased/txretry"
)

func unknownLibrary(*txretry.Tx) { semaphore.NewWeighted(1) }
