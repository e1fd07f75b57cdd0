package collectors

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/internal/calls"
	"driftaudit/internal/principal"
	"driftaudit/internal/sets"
)

func (r *region) readDefaultKey() string {
	out, err := r.api.EC2().GetEbsDefaultKmsKeyId(r.ctx, &ec2.GetEbsDefaultKmsKeyIdInput{})
	if err == nil && aws.ToString(out.KmsKeyId) == "" {
		err = errEmptyReply
	}
	if !r.ok(calls.GetEbsDefaultKmsKeyID, "", err) {
		return ""
	}
	return *out.KmsKeyId
}

func (r *region) readEncryptByDefault() bool {
	out, err := r.api.EC2().GetEbsEncryptionByDefault(r.ctx, &ec2.GetEbsEncryptionByDefaultInput{})
	if err == nil && out.EbsEncryptionByDefault == nil {
		err = errEmptyReply
	}
	return r.ok(calls.GetEbsEncryptionByDefault, "", err) && *out.EbsEncryptionByDefault
}

func mayBeCustomerKey(ref string) bool { return ref != "" && !snapshot.IsAWSAlias(ref) }

// prefetchKeyUse starts the long chain from a controller to its role's
// policies early, when the default key already shows that it will be needed.
func (r *region) prefetchKeyUse(defaultKey string, names []string, clusters func() []snapshot.Cluster) {
	if !mayBeCustomerKey(defaultKey) {
		return
	}
	async.All(
		func() { r.key(defaultKey) },
		func() { async.Each(names, func(name string) { r.podIdentities(name) }) },
		func() {
			async.Each(clusters(), func(c snapshot.Cluster) { r.readRoles(controllerRoles(&c, r.findControllers(&c, nil))) })
		},
	)
}

// readKeyUse reads the keys in use, and then whatever decides who may use them.
func (r *region) readKeyUse(out *snapshot.Region, defaultKey string) {
	controllerRefs := distinct(controllerKeyRefs(out), r.opts.Keys, []string{defaultKey})
	out.Keys = r.readKeys(distinct(controllerRefs, launchKeyRefs(out)))
	customer := func(k snapshot.Key) bool { return !k.AWSManaged }
	if !slices.ContainsFunc(out.Keys, customer) {
		return
	}
	var roles []snapshot.Role
	groups := nodeScalingGroups(out) // It reads the clusters, which readControllers writes to.
	async.All(
		func() { r.markLaunchErrors(groups) },
		func() {
			if slices.ContainsFunc(out.Keys, func(k snapshot.Key) bool { return customer(k) && sets.Overlap(k.Refs, controllerRefs) }) {
				roles = r.readControllers(out)
			}
		},
	)
	launchers := r.launchers(out)
	async.Each(pointersTo(out.Keys), func(key *snapshot.Key) { r.completeKey(key, launchers, roles) })
}

func (r *region) readControllers(out *snapshot.Region) []snapshot.Role {
	return async.FlatMap(pointersTo(out.Clusters), func(c *snapshot.Cluster) []snapshot.Role {
		c.Controllers = r.findControllers(c, out)
		return r.readRoles(controllerRoles(c, c.Controllers))
	})
}

// launchers lists every principal that might launch with a key here.
func (r *region) launchers(out *snapshot.Region) []string {
	arns := []string{principal.AutoScaling(r.caller.partition, r.id)}
	for i := range out.ScalingGroups {
		arns = append(arns, out.ScalingGroups[i].Role)
	}
	if slices.ContainsFunc(out.LaunchConfigurations, func(c snapshot.LaunchConfiguration) bool { return c.Spot }) {
		arns = append(arns, principal.Spot(r.caller.partition, r.id))
	}
	for _, c := range pointersTo(out.Clusters) {
		arns = append(arns, controllerRoles(c, c.Controllers)...)
	}
	return distinct(arns)
}

// launchKeyRefs returns the keys that templates name, outright or through a snapshot.
func launchKeyRefs(out *snapshot.Region) []string {
	var refs []string
	for _, launch := range nextLaunches(out) {
		refs = append(refs, diskKeyRefs(launch.Disks)...)
	}
	for _, image := range out.Images {
		refs = append(refs, diskKeyRefs(image.Disks)...)
	}
	return refs
}

// controllerKeyRefs returns the keys that Karpenter, Auto Mode or the CSI driver are seen to use.
func controllerKeyRefs(out *snapshot.Region) []string {
	var refs []string
	for _, volume := range out.Volumes {
		if slices.ContainsFunc(out.Clusters, func(c snapshot.Cluster) bool { return c.Name == volume.Cluster }) {
			refs = append(refs, volume.Key)
		}
	}
	poolImages := map[string]bool{}
	for i := range out.Instances {
		if out.Instances[i].Pool != "" {
			poolImages[out.Instances[i].Image] = true
		}
	}
	for _, image := range out.Images {
		if poolImages[image.ID] {
			refs = append(refs, diskKeyRefs(image.Disks)...)
		}
	}
	return distinct(refs)
}

func diskKeyRefs(disks []snapshot.Disk) []string {
	var refs []string
	for _, disk := range disks {
		refs = append(refs, disk.Key)
		if disk.Source != nil {
			refs = append(refs, disk.Source.Key)
		}
	}
	return refs
}
