package httpapi

// StatusOf is the status that the API answers err with, so that the console can answer alike.
func StatusOf(err error) int { return problemOf(err).Status }
