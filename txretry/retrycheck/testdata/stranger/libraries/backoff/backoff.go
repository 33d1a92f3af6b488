package backoff

func Retry(func() error, any) error { return nil }

func RetryNotify(func() error, any, func(error)) error { return nil }
