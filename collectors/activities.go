package collectors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/collectors/internal/awsapi"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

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

// markLaunchErrors gives each group its newest failure of the past hour,
// unless it has launched an instance since.
func (r *region) markLaunchErrors(groups []*snapshot.ScalingGroup) {
	if len(groups) == 0 {
		return
	}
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
	for _, group := range groups {
		group.LaunchError = newest[group.Name]
	}
}
