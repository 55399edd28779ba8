package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

const dumpedPod = `- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-01-01T00:00:00Z"
    labels:
      app.kubernetes.io/name: storefront
      pod-template-hash: 7d9f8b6c5d
    name: storefront-7d9f8b6c5d-%d
    namespace: shop
    uid: 0b7f6a52-3c1e-4a57-9d0e-5f2f6c1c9a11
  spec:
    containers:
    - image: 111122223333.dkr.ecr.us-east-1.amazonaws.com/storefront:1.2.3
      imagePullPolicy: IfNotPresent
      name: storefront
      resources:
        requests:
          cpu: 250m
          memory: 512Mi
      terminationMessagePath: /dev/termination-log
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-x2v9q
        readOnly: true
    nodeName: ip-10-0-1-23.ec2.internal
    schedulerName: default-scheduler
    terminationGracePeriodSeconds: 30
`

// repeat returns size bytes or a little less, between a head and a tail. A %d in the unit counts up.
func repeat(size int, head, unit, tail string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := 0; text.Len()+len(unit)+len(tail)+20 < size; i++ {
		if strings.Contains(unit, "%d") {
			fmt.Fprintf(&text, unit, i)
		} else {
			text.WriteString(unit)
		}
	}
	return text.String() + tail
}

// allocated returns how many bytes run allocates in all, which bounds both its memory and its work.
func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestInputOverALimitIsRefusedBeforeItIsParsed(t *testing.T) {
	const tooMany = "has too many values"
	for name, tc := range map[string]struct {
		files []string
		want  string
	}{
		"a flat list":           {[]string{strings.Repeat("- a\n", 15e6)}, tooMany},
		"a flat map":            {[]string{strings.Repeat("a: b\n", 4e6+1)}, tooMany},
		"JSON":                  {[]string{"[" + strings.Repeat("1,", 4e6) + "1]"}, tooMany},
		"empty documents":       {[]string{strings.Repeat("---\n", 4e6+1)}, tooMany},
		"comments":              {[]string{strings.Repeat("#\n\n", 4e6+1)}, tooMany},
		"values of a folder":    {slices.Repeat([]string{strings.Repeat("- a\n", 1.5e6)}, 4), "2.yaml: error: with the files before this one, the input " + tooMany},
		"bytes of a folder":     {slices.Repeat([]string{strings.Repeat("a", 33<<20)}, 2), "1.yaml: error: with the files before this one, the input is larger than 64 MiB"},
		"a prefix for its tags": {[]string{"%TAG ! " + strings.Repeat("a", 1e6) + "\n---\n" + strings.Repeat("- !a a\n", 1e3)}, "no %TAG directive"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, size := t.TempDir(), 0
			for i, text := range tc.files {
				require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
				size += len(text)
			}
			var findings source.Findings
			bytes := allocated(func() { findings = manifest.Load(t.Context(), []string{dir}, nil, manifest.Options{}).Findings })
			require.Len(t, findings, 1)
			assert.Contains(t, findings[0].String(), tc.want)
			assert.Less(t, bytes, uint64(8*size))
		})
	}
}

func TestAliasesAreCountedOverAllFiles(t *testing.T) {
	dir := t.TempDir()
	text := "a: &a [" + strings.Repeat("x,", 1000) + "]\nb: [" + strings.Repeat("*a,", 600) + "]\n"
	for i := range 3 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
	}
	findings := manifest.Load(t.Context(), []string{dir}, nil, manifest.Options{}).Findings
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].String(), "1.yaml: error: by line 2, aliases add more than 1000000 values")
}

func TestErrorsDoNotGrowWithTheInput(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	for name, tc := range map[string]struct {
		text, want string
		most       int
	}{
		"items that are no objects": {strings.Repeat("- a\n", 1e4), "there are more errors", 51},
		"unknown fields":            {repeat(1e5, pod, "k%d: v\n", ""), "there are more errors", 51},
		"an object too large":       {pod + "spec: {containers: [" + strings.Repeat("{},", 2e5) + "]}", "more than Kubernetes stores", 1},
		"many faulty objects":       {strings.Repeat("---\n"+pod, 5000), "too many errors to go on", 1001},
	} {
		findings := load(t, tc.text, manifest.Options{Workloads: true}).Findings
		assert.ErrorContains(t, findings.Err(), tc.want, name)
		assert.LessOrEqual(t, len(findings), tc.most, name)
	}
}

// peakHeap returns the most that the heap grows by while run runs, garbage included.
func peakHeap(run func()) uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	heap := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	before := heap()
	peak, done := before, make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	for {
		select {
		case <-done:
			return max(peak, heap()) - before
		case <-time.After(time.Millisecond):
			peak = max(peak, heap())
		}
	}
}

// BenchmarkLoad reads files as `tenon simulate` does, and reports the peak of the heap.
func BenchmarkLoad(b *testing.B) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	for _, shape := range []struct{ name, head, unit, tail string }{
		{"dump", "apiVersion: v1\nkind: List\nitems:\n", dumpedPod, ""},
		{"json", "", "---\n" + `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"storefront-7d9f8b6c5d-%d","namespace":"shop"},` +
			`"spec":{"containers":[{"name":"storefront","image":"111122223333.dkr.ecr.us-east-1.amazonaws.com/storefront:1.2.3"}]}}` + "\n", ""},
		{"text", "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n", "    " + strings.Repeat("x", 75) + "\n", ""},
		{"flat-list", "", "- a\n", ""},
		{"flat-map", "", "k%d: v\n", ""},
		{"flat-fields", pod, "k%d: v\n", ""},
		{"densest", "{", "a,", "}"},
		{"empty-containers", "", "---\n{apiVersion: v1, kind: Pod, metadata: {name: a%d}, spec: {containers: [" + strings.Repeat("{},", 10_000) + "]}}\n", ""},
	} {
		for _, megabytes := range []int{6, 60} {
			b.Run(fmt.Sprintf("%s/%dMB", shape.name, megabytes), func(b *testing.B) {
				text := repeat(megabytes*1e6, shape.head, shape.unit, shape.tail)
				var peak uint64
				for b.Loop() {
					peak = max(peak, peakHeap(func() { load(b, text, manifest.Options{Workloads: true}) }))
				}
				b.ReportMetric(float64(peak)/1e6, "peak-MB")
			})
		}
	}
}
