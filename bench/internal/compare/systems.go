package compare

import (
	"debug/buildinfo"
	"slices"
	"strings"
)

// A system is something that serves POST /purchase.
type system string

const (
	ours              system = "ours"
	other             system = "other" // the build named by --against
	river             system = "river"
	riverSerializable system = "river-serializable"
	watermill         system = "watermill"
)

var titles = map[system]string{
	ours: "purchased", other: "purchased, the other build", river: "River, READ COMMITTED",
	riverSerializable: "River, SERIALIZABLE", watermill: "Watermill and RabbitMQ",
}

func (s system) isPeer() bool { return s != ours && s != other }

// systems is ours and a workload's peers, as far as the flags allow.
func (b *bench) systems(peers ...system) []system {
	if b.Against != "" {
		return []system{ours, other}
	}
	chosen := slices.DeleteFunc(append([]system{ours}, peers...), func(s system) bool {
		return len(b.Systems) > 0 && !slices.Contains(b.Systems, string(s))
	})
	if len(chosen) == 0 {
		return []system{ours}
	}
	return chosen
}

// binary is the program that makes the system's tables.
func (b *bench) binary(s system) string {
	if s == other {
		return b.Against
	}
	if s.isPeer() {
		return b.Peer
	}
	return b.Binary
}

func (b *bench) peerFlags(s system, t traffic) []string {
	return slices.Concat(b.tuned.flags(s, t.name), strings.Fields(b.Knobs[string(s)]))
}

func (b *bench) argv(s system, t traffic) []string {
	if s.isPeer() {
		return append([]string{b.Peer, string(s)}, b.peerFlags(s, t)...)
	}
	return []string{b.binary(s), "serve"}
}

// peerVersion names the version of the library that a peer is built on.
func (b *bench) peerVersion(s system) string {
	library := "github.com/riverqueue/river"
	if s == watermill {
		library = "github.com/ThreeDotsLabs/watermill"
	}
	if build, err := buildinfo.ReadFile(b.Peer); err == nil {
		for _, module := range build.Deps {
			if module.Path == library {
				return module.Version
			}
		}
	}
	return "of unknown version"
}
