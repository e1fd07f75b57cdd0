package snapshot

// Declared is what Terraform and CloudFormation say should exist.
type Declared struct {
	// Sources names the state files that were read, and "cloudformation" if stacks were.
	Sources []string `json:"sources,omitempty"`
}
