package cli

type campaignCommand struct{}
