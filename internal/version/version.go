// Package version says which build of driftaudit is running.
package version

import (
	"fmt"
	"runtime/debug"
)

// release is set by the linker in a GoReleaser build.
var release string

// String returns a release's version, such as "1.2.0", or else describes a
// build from source, such as "source build (1a2b3c4d5e6f, modified)".
func String() string {
	var settings []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = info.Settings
	}
	return describe(release, settings)
}

func describe(release string, settings []debug.BuildSetting) string {
	var revision, modified string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			modified = ", modified"
		}
	}
	switch {
	case release != "" && modified == "":
		return release
	case release != "":
		return release + " (modified)"
	case revision != "":
		return fmt.Sprintf("source build (%.12s%s)", revision, modified)
	}
	return "source build"
}
