// Package seats holds the programs of docs/txretry.md. Its tests run them, and
// compare them with that page.
package seats
