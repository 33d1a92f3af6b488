package firestore

import "context"

type (
	Client      struct{}
	Transaction struct{}
)

func (*Client) RunTransaction(context.Context, func(context.Context, *Transaction) error) error {
	return nil
}
