package status

func Error(int, string) error { return nil }
