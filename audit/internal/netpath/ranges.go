package netpath

import (
	"net/netip"
	"slices"

	"driftaudit/internal/sets"
)

func inFamily(ranges []netip.Prefix, ipv6 bool) []netip.Prefix {
	return sets.Filter(ranges, func(r netip.Prefix) bool { return r.IsValid() && r.Addr().Is6() == ipv6 })
}

// Contains reports whether every address of inner is in outer.
func Contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
}

func coversAll(ranges, targets []netip.Prefix) bool {
	return !slices.ContainsFunc(targets, func(target netip.Prefix) bool { return !covers(ranges, target) })
}

// covers reports whether the ranges together hold every address of target.
func covers(ranges []netip.Prefix, target netip.Prefix) bool {
	ranges = sets.Filter(ranges, target.Overlaps)
	if len(ranges) == 0 || slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return Contains(r, target) }) {
		return len(ranges) > 0
	}
	return coversAll(ranges, halves(target))
}

func halves(r netip.Prefix) []netip.Prefix {
	upper := r.Addr().AsSlice()
	upper[r.Bits()/8] |= 0x80 >> (r.Bits() % 8)
	address, _ := netip.AddrFromSlice(upper)
	return []netip.Prefix{netip.PrefixFrom(r.Addr(), r.Bits()+1), netip.PrefixFrom(address, r.Bits()+1)}
}
