package console

import (
	"maps"
	"slices"
)

// Patterns lists the console's routes.
func Patterns() []string { return slices.Sorted(maps.Keys(new(console).routes())) }
