package problem

// Codes of campaigns, their recipients and the mailbox.
var (
	CampaignNotFound   = define("campaign_not_found", Missing)
	CampaignStarted    = define("campaign_started", Conflict)
	CampaignNotStarted = define("campaign_not_started", Conflict)
	CampaignCancelled  = define("campaign_cancelled", Conflict)
	CampaignExpired    = define("campaign_expired", Conflict)
	CampaignChanged    = define("campaign_changed", Conflict)
	UnknownRecipients  = define("unknown_recipients", Conflict)
	NoRecipients       = define("no_recipients", Conflict)
	UploadInterrupted  = define("upload_interrupted", Conflict)
	InvalidRecipients  = define("invalid_recipients", Invalid)
	RecipientBusy      = define("recipient_busy", Conflict)
	DeliveryError      = define("delivery_error", Conflict)
	MailNotFound       = define("mail_not_found", Missing)
	MailClaimable      = define("mail_claimable", Conflict)
	MailExpired        = define("mail_expired", Conflict)
	MailRecalled       = define("mail_recalled", Conflict)
	NothingToClaim     = define("nothing_to_claim", Conflict)
)
