package spanner

import "context"

type (
	Client               struct{}
	ReadWriteTransaction struct{}
)

func (*Client) ReadWriteTransaction(context.Context, func(context.Context, *ReadWriteTransaction) error) error {
	return nil
}
