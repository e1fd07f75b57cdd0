package keyuse

import (
	"slices"
	"testing"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

func TestATemplateThatNamesNoAMI(t *testing.T) {
	own := func(device string) []snapshot.Disk {
		return []snapshot.Disk{{Device: device, Encrypted: true, Key: "own"}}
	}
	for name, c := range map[string]struct {
		launch snapshot.Launch
		keys   []string
		doubts int
	}{
		"EKS picks the image":          {snapshot.Launch{}, []string{"default"}, 0},
		"the root has its own key":     {snapshot.Launch{Disks: own("/dev/xvda")}, []string{"own"}, 0},
		"a Windows root has its own":   {snapshot.Launch{Disks: own("/dev/sda1")}, []string{"own"}, 0},
		"only a data disk has its own": {snapshot.Launch{Disks: own("/dev/xvdb")}, []string{"default", "own"}, 0},
		"one of AWS's parameters":      {snapshot.Launch{Image: "resolve:ssm:/aws/service/eks/x"}, []string{"default"}, 0},
		"the user's parameter":         {snapshot.Launch{Image: "resolve:ssm:/golden", Disks: own("/dev/xvda")}, []string{"own"}, 1},
	} {
		s := &snapshot.Snapshot{Accounts: []snapshot.Account{{ID: "1", Regions: []snapshot.Region{{
			DefaultKey: "default", EncryptByDefault: true,
			Clusters:      []snapshot.Cluster{{Name: "prod"}},
			ScalingGroups: []snapshot.ScalingGroup{{Name: "web", Cluster: "prod", Templates: []snapshot.TemplateRef{{ID: "lt", Version: "1"}}}},
			Templates:     []snapshot.Template{{ID: "lt", Version: 1, Launch: c.launch}},
		}}}}}
		region := estate.All(s)[0]
		survey := New(region, region.Clusters, false)
		if keys := sets.Union(sets.Map(survey.Needs, func(n Need) string { return n.Ref })); !slices.Equal(keys, c.keys) || len(survey.Doubts) != c.doubts {
			t.Errorf("%s: needs %v with doubts %v, want %v with %d", name, keys, survey.Doubts, c.keys, c.doubts)
		}
	}
}
