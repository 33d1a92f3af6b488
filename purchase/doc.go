// Package purchase is the shop's write model: catalogue, wallets, inventory and
// the ledger that explains them.
//
// Start with transaction.go, which holds the retried closure. It loads a book
// (book_load.go), decides each request in it (book.go) and saves it
// (book_save.go).
//
// Every change is an [Operation]: one user, one key, an actor and some lines.
// Each kind of request is a pure rule that proposes the lines (rule_*.go), and
// the book alone admits and applies them.
//
// The package cannot send mail or count a sale. It appends events to the
// outbox, and other packages act on them after the commit.
package purchase
