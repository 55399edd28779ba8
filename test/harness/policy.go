package harness

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/aws/policy"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func (c *Cluster) enforcePolicy() error {
	document, err := awssimtest.Policy()
	if err != nil {
		return err
	}
	return c.AWS.EnforcePolicy(document)
}

// AllowReadsOnly puts the account under the IAM policy for plans, until the function that it returns is called.
// No controller may run meanwhile.
func (h *Test) AllowReadsOnly() (allowWrites func()) {
	document, err := policy.ReadOnlyDocument(awssimtest.Scope())
	require.NoError(h.T, err)
	require.NoError(h.T, h.AWS.EnforcePolicy(document))
	return func() { require.NoError(h.T, h.enforcePolicy()) }
}

// checkCalls reports the calls that the product must never make.
func (c *Cluster) checkCalls() error {
	problems := sets.New[string]()
	for _, call := range c.AWS.Calls() {
		if call.Violation != "" {
			problems.Insert("the IAM policy does not allow " + call.Violation)
		}
		if call.Unfiltered {
			problems.Insert(call.Action + " was called with an empty filter")
		}
	}
	for refusal := range c.refusals.Range {
		problems.Insert(refusal.(string))
	}
	if problems.Len() == 0 {
		return nil
	}
	return fmt.Errorf("the product made calls that it must not:\n%s", strings.Join(sets.List(problems), "\n"))
}
