package keyuse

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
)

const byDefault = "it is the region's default key, and encryption by default is on"

// imageOf returns the image that source launches, or nil with a doubt recorded.
func (s *Survey) imageOf(g *estate.NodeGroup, source *estate.Source) *snapshot.Image {
	id := source.Image
	if !strings.HasPrefix(id, "ami-") {
		// EKS picks the image, or an SSM parameter does: the newest instance shows which.
		if len(g.Instances) > 0 {
			id = slices.MaxFunc(g.Instances, func(a, b *snapshot.Instance) int { return a.LaunchedAt.Compare(b.LaunchedAt) }).Image
		}
		if s.images[id] == nil && (source.Image == "" || strings.HasPrefix(source.Image, "resolve:ssm:/aws/service/")) {
			return stockImage(source.Disks)
		}
	}
	if s.images[id] == nil {
		s.doubt(s.region.Net.Unread(calls.DescribeImages, id, "the image that "+g.ID()+" launches is not visible, so whether a key encrypts it is unknown"))
	}
	return s.images[id]
}

// stockImage stands for one of AWS's, which are never encrypted.
func stockImage(mappings []snapshot.Disk) *snapshot.Image {
	root := "/dev/xvda"
	if slices.ContainsFunc(mappings, func(d snapshot.Disk) bool { return d.Device == "/dev/sda1" }) {
		root = "/dev/sda1" // Perhaps Windows. Taking it for the root cannot raise an alarm.
	}
	return &snapshot.Image{ID: "AWS's image", Disks: []snapshot.Disk{{Device: root}}}
}

// addDisks decides the key of each volume. Mappings merge with the image's by
// device name; any other name adds an empty volume and leaves the image's as it is.
func (s *Survey) addDisks(need Need, template string, image *snapshot.Image, mappings []snapshot.Disk) {
	var fromImage []snapshot.Disk
	if image != nil {
		fromImage = image.Disks
	}
	for _, base := range fromImage {
		if !slices.ContainsFunc(mappings, func(m snapshot.Disk) bool { return m.Device == base.Device }) {
			s.addDisk(need, template, snapshot.Disk{Device: base.Device}, s.originIn(image, base))
		}
	}
	for _, mapping := range mappings {
		base := slices.IndexFunc(fromImage, func(d snapshot.Disk) bool { return d.Device == mapping.Device })
		switch {
		case mapping.Omitted:
		case base >= 0 && (mapping.Snapshot == "" || mapping.Snapshot == fromImage[base].Snapshot):
			s.addDisk(need, template, mapping, s.originIn(image, fromImage[base]))
		case mapping.Snapshot != "":
			s.addDisk(need, template, mapping, s.originOf(mapping, "snapshot "+mapping.Snapshot))
		default:
			s.addDisk(need, template, mapping, origin{unknown: image == nil})
		}
	}
}

// origin is what a volume is made from. The zero origin is empty or unencrypted.
type origin struct {
	name string
	// key is empty if it is unencrypted, or if that key is unknown.
	key                         string
	encrypted, foreign, unknown bool
}

func (s *Survey) originIn(image *snapshot.Image, disk snapshot.Disk) origin {
	if !disk.Encrypted {
		return origin{}
	}
	from := s.originOf(disk, fmt.Sprintf("snapshot %s of image %s", disk.Snapshot, image.ID))
	if from.unknown && image.Owner != s.region.Account.ID {
		from.unknown, from.foreign = false, true // Shared without its snapshot.
	}
	from.encrypted = true
	return from
}

func (s *Survey) originOf(disk snapshot.Disk, name string) origin {
	if disk.Source == nil {
		s.doubt(s.region.Net.Unread(calls.DescribeSnapshots, disk.Snapshot,
			name+" is not visible, so its key is unknown; the launcher needs kms:ReEncryptFrom on that key"))
		return origin{name: name, unknown: true}
	}
	encrypted := disk.Source.Key != ""
	return origin{name: name, key: disk.Source.Key, encrypted: encrypted, foreign: disk.Source.Owner != s.region.Account.ID}
}

func (s *Survey) addDisk(need Need, template string, mapping snapshot.Disk, from origin) {
	r, actions := s.region, []string{createGrant, generateKey}
	if from.encrypted {
		actions = append(actions, reEncryptTo)
		s.add(need, from.key, "it encrypts "+from.name, reEncryptFrom)
	}
	switch {
	case mapping.Key != "":
		s.add(need, mapping.Key, fmt.Sprintf("%s names it for %s", template, mapping.Device), actions...)
	case from.unknown:
	case from.encrypted && !from.foreign:
		s.add(need, from.key, fmt.Sprintf("%s keeps the key of %s", mapping.Device, from.name), actions...)
	case from.encrypted:
		s.add(need, r.DefaultKey, fmt.Sprintf("it is the region's default key, and %s is another account's", from.name), actions...)
	case mapping.Encrypted:
		s.add(need, r.DefaultKey, fmt.Sprintf("it is the region's default key, and %s encrypts %s without naming one", template, mapping.Device), actions...)
	case r.EncryptByDefault:
		s.add(need, r.DefaultKey, byDefault+" for "+mapping.Device+", which names no key", actions...)
	}
}
