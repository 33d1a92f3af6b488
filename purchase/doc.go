// Package purchase is the shop's write model: catalogue, wallets, inventory and
// the ledger that explains them.
//
// Start with transaction.go, which holds the retried closure. It loads a book
// (book_load.go), applies the pure rules to it (rules.go) and saves it
// (book_save.go). groups.go decides which requests share a transaction.
//
// The package cannot send mail or count a sale. It appends events to the
// outbox, and other packages act on them after the commit.
package purchase
