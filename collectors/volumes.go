package collectors

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// claimTags are put on a volume by the EBS CSI driver, or by Auto Mode's.
var claimTags = []string{"CSIVolumeName", "ebs.csi.aws.com/cluster", "kubernetes.io/created-for/pvc/name"}

func (r *region) listClaimVolumes() []snapshot.Volume {
	return r.describeVolumes(filter("tag-key", claimTags...))
}

// addPoolVolumes reads the volumes of Karpenter and Auto Mode nodes: with no
// template to read, these are the only sign of which key a pool uses.
func (r *region) addPoolVolumes(out *snapshot.Region) {
	var ids []string
	clusterOf := map[string]string{}
	for i := range out.Instances {
		instance := &out.Instances[i]
		ids, clusterOf[instance.ID] = append(ids, instance.Volumes...), instance.Cluster
	}
	// A driver installed by hand may tag its volumes with no cluster.
	onlyCluster := ""
	if len(out.Clusters) == 1 && len(r.passedOver) == 0 && !r.anyFailed(calls.DescribeCluster) {
		onlyCluster = out.Clusters[0].Name
	}
	volumes := slices.Concat(out.Volumes, byID("volume-id", distinct(ids), r.describeVolumes))
	for i := range volumes {
		volumes[i].Cluster = cmp.Or(clusterOf[volumes[i].Instance], volumes[i].Cluster, onlyCluster)
	}
	out.Volumes = sortUnique(volumes, func(v *snapshot.Volume) string { return v.ID })
}

func (r *region) describeVolumes(which ec2types.Filter) []snapshot.Volume {
	return list(r, calls.DescribeVolumes, "", func(token *string) ([]snapshot.Volume, *string, error) {
		page, err := r.api.EC2().DescribeVolumes(r.ctx, &ec2.DescribeVolumesInput{
			Filters: []ec2types.Filter{which}, IncludeManagedResources: aws.Bool(true), NextToken: token, MaxResults: pageOf500,
		})
		if err != nil {
			return nil, nil, err
		}
		return sets.Map(page.Volumes, convertVolume), page.NextToken, nil
	})
}

func convertVolume(v ec2types.Volume) snapshot.Volume {
	tagged := tags(v.Tags)
	out := snapshot.Volume{
		ID: aws.ToString(v.VolumeId), Key: aws.ToString(v.KmsKeyId), Cluster: cmp.Or(tagged.cluster(), tagged.get("KubernetesCluster")),
		Claim:    tagged.get(claimTags...) != "",
		AutoMode: isAutoMode(v.Operator) || tagged.get("eks:eks-cluster-name") != "" && tagged.get("ebs.csi.aws.com/cluster") == "",
	}
	if len(v.Attachments) > 0 {
		out.Instance, out.Device = aws.ToString(v.Attachments[0].InstanceId), aws.ToString(v.Attachments[0].Device)
	}
	return out
}
