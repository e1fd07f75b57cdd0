package collectors

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// readImages reads the images that nodes launch from, and the key behind each encrypted disk.
func (r *region) readImages(out *snapshot.Region) {
	launches := nextLaunches(out)
	ids := sets.Map(launches, func(l *snapshot.Launch) string { return l.Image })
	// A template that names an SSM parameter is resolved through its running instances.
	anyIndirect := slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, "ami-") })
	for i := range out.Instances {
		if instance := &out.Instances[i]; instance.Cluster != "" && (instance.Pool != "" || anyIndirect) {
			ids = append(ids, instance.Image)
		}
	}
	ids = sets.Filter(distinct(ids), func(id string) bool { return strings.HasPrefix(id, "ami-") })
	out.Images = sortUnique(byID("image-id", ids, r.describeImages), func(i *snapshot.Image) string { return i.ID })

	var disks []*snapshot.Disk
	for _, image := range out.Images {
		for i := range image.Disks {
			if image.Disks[i].Encrypted {
				disks = append(disks, &image.Disks[i])
			}
		}
	}
	for _, launch := range launches {
		for i := range launch.Disks {
			disks = append(disks, &launch.Disks[i])
		}
	}
	r.readSources(disks)
}

func (r *region) describeImages(ids ec2types.Filter) []snapshot.Image {
	return list(r, calls.DescribeImages, "", func(token *string) ([]snapshot.Image, *string, error) {
		page, err := r.api.EC2().DescribeImages(r.ctx, &ec2.DescribeImagesInput{
			Filters: []ec2types.Filter{ids}, IncludeDeprecated: aws.Bool(true), IncludeDisabled: aws.Bool(true), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		return sets.Map(page.Images, convertImage), page.NextToken, nil
	})
}

func convertImage(image ec2types.Image) snapshot.Image {
	out := snapshot.Image{ID: aws.ToString(image.ImageId), Owner: aws.ToString(image.OwnerId)}
	for _, m := range image.BlockDeviceMappings {
		if m.Ebs != nil {
			out.Disks = append(out.Disks, snapshot.Disk{Device: aws.ToString(m.DeviceName),
				Encrypted: aws.ToBool(m.Ebs.Encrypted), Snapshot: aws.ToString(m.Ebs.SnapshotId)})
		}
	}
	return out
}

func (r *region) readSources(disks []*snapshot.Disk) {
	var sources async.Memo[string, *snapshot.DiskSource]
	async.Each(sets.Filter(disks, func(d *snapshot.Disk) bool { return d.Snapshot != "" }), func(disk *snapshot.Disk) {
		disk.Source = sources.Get(disk.Snapshot, func() *snapshot.DiskSource { return r.describeSnapshot(disk.Snapshot) })
	})
}

// describeSnapshot asks by id: a filter would be run over every public snapshot.
func (r *region) describeSnapshot(id string) *snapshot.DiskSource {
	out, err := r.api.EC2().DescribeSnapshots(r.ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: []string{id}})
	if !r.exists(calls.DescribeSnapshots, id, err) || len(out.Snapshots) == 0 {
		return nil
	}
	return &snapshot.DiskSource{Owner: aws.ToString(out.Snapshots[0].OwnerId), Key: aws.ToString(out.Snapshots[0].KmsKeyId)}
}
