package audit

// campaignChecks compare campaigns with their recipients, mail and rewards.
var campaignChecks = []check{}
