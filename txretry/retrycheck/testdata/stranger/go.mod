// A project that has never heard of txretry. Its libraries are stand-ins with the real import paths.
module example.com/stranger

go 1.26

require (
	cloud.google.com/go/firestore v1.0.0
	cloud.google.com/go/spanner v1.0.0
	github.com/cenkalti/backoff/v4 v4.0.0
	github.com/cockroachdb/cockroach-go/v2 v2.0.0
	google.golang.org/grpc v1.0.0
)

replace (
	cloud.google.com/go/firestore => ./libraries/firestore
	cloud.google.com/go/spanner => ./libraries/spanner
	github.com/cenkalti/backoff/v4 => ./libraries/backoff
	github.com/cockroachdb/cockroach-go/v2 => ./libraries/cockroach
	google.golang.org/grpc => ./libraries/grpc
)
