package flags

import "github.com/purchased/purchased/txretry"

var attempts int

func countAttempts(*txretry.Tx) { attempts++ }
