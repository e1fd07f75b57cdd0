package collectors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/collectors/internal/awsapi"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var unreadOfScalingGroups = awsapi.Elements(`AvailabilityZone AvailabilityZoneId AvailabilityZones EnabledMetrics
	HealthStatus ImageId InstanceType ProtectedFromScaleIn`)

func (r *region) listScalingGroups() []snapshot.ScalingGroup {
	ctx := awsapi.Skipping(r.ctx, unreadOfScalingGroups)
	groups := list(r, calls.DescribeAutoScalingGroups, "", func(token *string) ([]snapshot.ScalingGroup, *string, error) {
		page, err := r.api.AutoScaling().DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{NextToken: token, MaxRecords: pageOf100})
		if err != nil {
			return nil, nil, err
		}
		return sets.Map(page.AutoScalingGroups, convertScalingGroup), page.NextToken, nil
	})
	return sortUnique(groups, func(g *snapshot.ScalingGroup) string { return g.Name })
}

func convertScalingGroup(g astypes.AutoScalingGroup) snapshot.ScalingGroup {
	tagged := tags(sets.Map(g.Tags, func(t astypes.TagDescription) ec2types.Tag { return ec2types.Tag{Key: t.Key, Value: t.Value} }))
	out := snapshot.ScalingGroup{
		Name: aws.ToString(g.AutoScalingGroupName), Cluster: tagged.cluster(), Role: aws.ToString(g.ServiceLinkedRoleARN),
		Managed:             tagged.get("eks:nodegroup-name") != "" && tagged.get("eks:cluster-name") != "",
		Subnets:             distinct(strings.Split(strings.ReplaceAll(aws.ToString(g.VPCZoneIdentifier), " ", ""), ",")),
		LaunchConfiguration: aws.ToString(g.LaunchConfigurationName),
		Deleting:            g.Status != nil,
	}
	for _, spec := range launchSpecs(&g) {
		if ref := specRef(spec); ref.ID != "" && !slices.Contains(out.Templates, ref) {
			out.Templates = append(out.Templates, ref)
		}
	}
	for _, i := range g.Instances {
		out.Members = append(out.Members, snapshot.Member{Instance: aws.ToString(i.InstanceId), State: string(i.LifecycleState),
			Template: specRef(i.LaunchTemplate), LaunchConfiguration: aws.ToString(i.LaunchConfigurationName)})
	}
	out.Members = sortedBy(out.Members, func(m *snapshot.Member) string { return m.Instance })
	return out
}

// launchSpecs returns the templates that the group can launch from, the main one first.
func launchSpecs(g *astypes.AutoScalingGroup) []*astypes.LaunchTemplateSpecification {
	if g.MixedInstancesPolicy == nil || g.MixedInstancesPolicy.LaunchTemplate == nil {
		return []*astypes.LaunchTemplateSpecification{g.LaunchTemplate}
	}
	mixed := g.MixedInstancesPolicy.LaunchTemplate
	specs := []*astypes.LaunchTemplateSpecification{mixed.LaunchTemplateSpecification}
	for _, override := range mixed.Overrides {
		specs = append(specs, override.LaunchTemplateSpecification)
	}
	return specs
}

func specRef(spec *astypes.LaunchTemplateSpecification) snapshot.TemplateRef {
	if spec == nil {
		return snapshot.TemplateRef{}
	}
	return templateRef(spec.LaunchTemplateId, spec.Version)
}

func (r *region) listLaunchConfigurations(groups []snapshot.ScalingGroup) []snapshot.LaunchConfiguration {
	used := slices.ContainsFunc(groups, func(g snapshot.ScalingGroup) bool {
		return g.LaunchConfiguration != "" || slices.ContainsFunc(g.Members, func(m snapshot.Member) bool { return m.LaunchConfiguration != "" })
	})
	if !used && !r.opts.Everything {
		return nil
	}
	configurations := list(r, calls.DescribeLaunchConfigurations, "", func(token *string) ([]snapshot.LaunchConfiguration, *string, error) {
		page, err := r.api.AutoScaling().DescribeLaunchConfigurations(r.ctx, &autoscaling.DescribeLaunchConfigurationsInput{NextToken: token, MaxRecords: pageOf100})
		if err != nil {
			return nil, nil, err
		}
		return sets.Map(page.LaunchConfigurations, convertLaunchConfiguration), page.NextToken, nil
	})
	return sortUnique(configurations, func(c *snapshot.LaunchConfiguration) string { return c.Name })
}

func convertLaunchConfiguration(c astypes.LaunchConfiguration) snapshot.LaunchConfiguration {
	out := snapshot.LaunchConfiguration{Name: aws.ToString(c.LaunchConfigurationName), Spot: aws.ToString(c.SpotPrice) != "",
		Launch: snapshot.Launch{Image: aws.ToString(c.ImageId), Groups: distinct(c.SecurityGroups)}}
	for _, m := range c.BlockDeviceMappings {
		disk := snapshot.Disk{Device: aws.ToString(m.DeviceName), Omitted: m.Ebs == nil}
		if m.Ebs != nil {
			disk.Encrypted, disk.Snapshot = aws.ToBool(m.Ebs.Encrypted), aws.ToString(m.Ebs.SnapshotId)
		}
		out.Disks = append(out.Disks, disk)
	}
	return out
}

// markRefreshes asks about instance refreshes, but only for self-managed
// groups with an outdated member: elsewhere the answer changes nothing.
func (r *region) markRefreshes(out *snapshot.Region, templates []snapshot.Template) {
	number := map[snapshot.TemplateRef]snapshot.TemplateRef{}
	for i := range templates {
		refs := templates[i].Refs()
		for _, ref := range refs {
			number[ref] = refs[0]
		}
	}
	async.Each(nodeScalingGroups(out), func(g *snapshot.ScalingGroup) {
		current := sets.Map(g.Templates, func(ref snapshot.TemplateRef) snapshot.TemplateRef { return cmp.Or(number[ref], ref) })
		outdated := slices.ContainsFunc(g.Members, func(m snapshot.Member) bool {
			return m.LaunchConfiguration != g.LaunchConfiguration || g.LaunchConfiguration == "" && !slices.Contains(current, m.Template)
		})
		if outdated && !g.Managed {
			g.Refreshing = r.isRefreshing(g.Name)
		}
	})
}

func (r *region) isRefreshing(group string) bool {
	// The newest come first, and only the newest can be under way.
	out, err := r.api.AutoScaling().DescribeInstanceRefreshes(r.ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &group})
	return r.ok(calls.DescribeInstanceRefreshes, group, err) && slices.ContainsFunc(out.InstanceRefreshes, func(refresh astypes.InstanceRefresh) bool {
		return slices.Contains([]string{"Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress"}, string(refresh.Status))
	})
}

// listLaunchErrors returns each scaling group's newest failure of the past hour,
// unless it has launched an instance since.
func (r *region) listLaunchErrors() map[string]string {
	since, newest := time.Now().Add(-time.Hour), map[string]string{}
	err := awsapi.Pages(func(token *string) (*string, error) {
		page, err := r.api.AutoScaling().DescribeScalingActivities(r.ctx, &autoscaling.DescribeScalingActivitiesInput{NextToken: token, MaxRecords: pageOf100})
		if err != nil {
			return nil, err
		}
		for _, activity := range page.Activities {
			group, status := aws.ToString(activity.AutoScalingGroupName), activity.StatusCode
			_, settled := newest[group]
			ended := status == astypes.ScalingActivityStatusCodeFailed || status == astypes.ScalingActivityStatusCodeCancelled
			launched := status == astypes.ScalingActivityStatusCodeSuccessful && strings.HasPrefix(aws.ToString(activity.Description), "Launching")
			switch {
			case !ended && !launched:
			case aws.ToTime(activity.StartTime).Before(since):
				return nil, nil // Finished activities come newest first.
			case !settled && launched:
				newest[group] = ""
			case !settled:
				newest[group] = aws.ToString(activity.StatusMessage)
			}
		}
		return page.NextToken, nil
	})
	r.ok(calls.DescribeScalingActivities, "", err)
	return newest
}
