package bootstrap

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Whatever the user writes is either refused, or kept beside the generated settings without harm to them.
func FuzzMerge(f *testing.F) {
	for _, seed := range []string{usersScript, usersNodeConfig, usersArchive, usersTOML, "<powershell>a `</powershell>", "--tenon-00--\n", "[[settings]]", "a = 1979-05-27"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, own string) {
		for _, family := range families() {
			n := nodeOf(family, own)
			data, err := renderUncompressed(n)
			if err != nil {
				require.True(t, strings.HasPrefix(err.Error(), "spec.userData"), err)
				continue
			}
			plain, _ := render(t, nodeOf(family, ""))
			switch family {
			case v1.FamilyBottlerocket:
				again, err := renderUncompressed(nodeOf(family, string(data)))
				require.NoError(t, err)
				require.Equal(t, string(data), string(again), "the managed keys are all in place")
			case v1.FamilyWindows2022:
				require.Len(t, powershellTag.FindAll(data, -1), 2)
				require.Contains(t, string(data), strings.TrimPrefix(plain, "<powershell>\n"))
			default:
				got, err := archiveParts(string(data))
				require.NoError(t, err)
				users, _ := userParts(own)
				generated, _ := archiveParts(plain)
				require.Len(t, got, len(users)+1)
				for i, want := range append(users, generated...) {
					require.Equal(t, string(want.body), string(got[i].body))
				}
			}
		}
	})
}

// Names, labels and taints reach the node as they were written, or are refused.
func FuzzTextStaysText(f *testing.F) {
	f.Add("prod", "example.com/a.b", "1e3")
	f.Add(`it's "$(reboot)" `+"`id` \\ ; #", "a", "no")
	f.Add("a: b", "a=b,c", "x --v=9")
	f.Add("</powershell>", "null", "")
	f.Fuzz(func(t *testing.T, name, key, value string) {
		if name == "" || name[0] == '-' || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return // No cluster has such a name.
		}
		for _, family := range families() {
			n := nodeOf(family, "")
			n.Cluster.Name, n.Labels, n.Taints = name, map[string]string{key: value, v1.LabelNodePool: "default"}, []v1.Taint{{Key: key, Value: value, Effect: "NoSchedule"}}
			data, err := Render(n)
			if err != nil {
				require.True(t, !isValidLabel(key, value) || powershellTag.MatchString(name) || len(name) > MaxSize/4, err)
				continue
			}
			b, err := boot(family, data)
			require.NoError(t, err, "%s", data)
			require.Equal(t, name, b.ClusterName)
			require.Equal(t, n.selfLabels(), b.Labels)
			require.Equal(t, v1.CoreTaints(n.Taints), b.Taints)
		}
	})
}
