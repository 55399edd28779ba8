package policy_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/aws/policy"
)

const root = "../../.."

var update = flag.Bool("update", false, "rewrite the policy in docs/iam.md")

func example() policy.Scope {
	return policy.Scope{Account: "111122223333", Region: "us-east-1", Cluster: "prod", NodeRoles: []string{"prod-node"}, Queue: "prod-interruptions"}
}

func document(t *testing.T, s policy.Scope) string {
	t.Helper()
	data, err := policy.Document(s)
	require.NoError(t, err)
	return string(data)
}

func TestTheManualShowsThePolicy(t *testing.T) {
	path := filepath.Join(root, "docs", "iam.md")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, found := strings.Cut(string(page), "```json\n")
	require.True(t, found)
	shown, after, _ := strings.Cut(rest, "\n```")
	if want := document(t, example()); *update {
		require.NoError(t, os.WriteFile(path, []byte(before+"```json\n"+want+"\n```"+after), 0o600))
	} else {
		assert.JSONEq(t, want, shown, "run: go test ./internal/aws/policy -update")
	}
}

// The simulated AWS enforces the policy on the calls that tests cause. This covers the rest, and the other direction.
func TestThePolicyAllowsExactlyWhatTheSourceCalls(t *testing.T) {
	// IAM checks these on behalf of other calls.
	called := map[string]bool{"ec2:RunInstances": true, "iam:PassRole": true, "iam:CreateServiceLinkedRole": true, "iam:TagInstanceProfile": true}
	input := regexp.MustCompile(`\b(ec2|eks|iam|pricing|sqs|ssm)\.(\w+)Input\b`)
	for _, dir := range []string{"cmd", "controller", "crossplane", "internal", "provider"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "sandbox":
				return fs.SkipDir
			case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
				return nil
			}
			source, err := os.ReadFile(path)
			for _, m := range input.FindAllStringSubmatch(string(source), -1) {
				called[m[1]+":"+m[2]] = true
			}
			return err
		})
		if !os.IsNotExist(err) {
			require.NoError(t, err)
		}
	}
	var parsed struct{ Statement []struct{ Action []string } }
	require.NoError(t, json.Unmarshal([]byte(document(t, example())), &parsed))
	allowed := map[string]bool{}
	for _, s := range parsed.Statement {
		for _, action := range s.Action {
			allowed[action] = true
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(called)), slices.Sorted(maps.Keys(allowed)))
}

func TestThePolicyFitsAManagedPolicy(t *testing.T) {
	s := example()
	s.Region, s.Cluster, s.Queue = "ap-southeast-2", strings.Repeat("c", 100), strings.Repeat("q", 80)
	s.NodeRoles = []string{strings.Repeat("a", 64), strings.Repeat("b", 64)}
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, []byte(document(t, s))))
	assert.LessOrEqual(t, compact.Len(), 6144)
}

func TestThePolicyFollowsItsScope(t *testing.T) {
	s := example()
	s.Region, s.Queue = "cn-north-1", ""
	s.NodeRoles = []string{"/teams/node", "arn:aws-cn:iam::111122223333:role/other"}
	s.SSMParameters = []string{"/images/*"}
	got := document(t, s)
	for _, want := range []string{
		`"arn:aws-cn:iam::111122223333:role/teams/node"`, `"arn:aws-cn:iam::111122223333:role/other"`,
		`"arn:aws-cn:ssm:cn-north-1:111122223333:parameter/images/*"`, `"ec2.amazonaws.com.cn"`,
	} {
		assert.Contains(t, got, want)
	}
	assert.NotContains(t, got, "arn:aws:")
	assert.NotContains(t, got, "sqs:")
}

func TestBadScopesNameTheField(t *testing.T) {
	for field, spoil := range map[string]func(*policy.Scope){
		"Partition":     func(s *policy.Scope) { s.Partition = "*" },
		"Account":       func(s *policy.Scope) { s.Account = "1234" },
		"Region":        func(s *policy.Scope) { s.Region = "us-east-1a" },
		"Cluster":       func(s *policy.Scope) { s.Cluster = "${aws:username}" },
		"NodeRoles":     func(s *policy.Scope) { s.NodeRoles = nil },
		"Queue":         func(s *policy.Scope) { s.Queue = "https://sqs.example/1/q" },
		"SSMParameters": func(s *policy.Scope) { s.SSMParameters = []string{`a"b`} },
	} {
		s := example()
		spoil(&s)
		_, err := policy.Document(s)
		var wrong *policy.FieldError
		require.ErrorAs(t, err, &wrong, field)
		assert.Equal(t, field, wrong.Field)
	}
}

func TestTheReadOnlyPolicyAllowsNoChange(t *testing.T) {
	text, err := policy.ReadOnlyDocument(example())
	require.NoError(t, err)
	var parsed struct{ Statement []struct{ Action []string } }
	require.NoError(t, json.Unmarshal(text, &parsed))
	require.NotEmpty(t, parsed.Statement)
	for _, s := range parsed.Statement {
		for _, action := range s.Action {
			assert.Regexp(t, `:(Describe|Get|List)[A-Z]`, action)
		}
	}
}
