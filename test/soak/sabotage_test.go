package soak_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
	"github.com/tenon-sh/tenon/test/soak/observer"
)

// sabotageDir mirrors the checkout. Each function in it takes the place of the product's function of the same
// name, which it can still call with the prefix intact_. So only a change of a name or signature breaks it.
const sabotageDir = "testdata/sabotage"

// buildSabotaged builds tenon with those functions, and leaves the checkout as it is.
func buildSabotaged(t *testing.T) string {
	dir := t.TempDir()
	overlay := map[string]string{}
	err := filepath.WalkDir(sabotageDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		added := filepath.Join(harness.Root(t), strings.TrimPrefix(path, sabotageDir))
		overlay[added] = filepath.Join(harness.Root(t), "test", "soak", path)
		for original, source := range renameOriginals(t, filepath.Dir(added), path) {
			overlay[original] = filepath.Join(dir, fmt.Sprint(len(overlay), ".go"))
			require.NoError(t, os.WriteFile(overlay[original], source, 0o600))
		}
		return nil
	})
	require.NoError(t, err)
	config, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), config, 0o600))
	return harness.Build(t, "./cmd/tenon", "sabotaged", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-s")
}

// renameOriginals returns, by path, the new source of each file of the package that has a function which the sabotage replaces.
func renameOriginals(t *testing.T, packageDir, sabotage string) map[string][]byte {
	files := token.NewFileSet()
	parse := func(path string) *ast.File {
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
		require.NoError(t, err)
		return file
	}
	missing := sets.KeySet(functionsOf(parse(sabotage)))
	paths, err := filepath.Glob(filepath.Join(packageDir, "*.go"))
	require.NoError(t, err)
	sources := map[string][]byte{}
	for _, path := range paths {
		file := parse(path)
		for name, function := range functionsOf(file) {
			if missing.Has(name) {
				missing.Delete(name)
				function.Name.Name = "intact_" + function.Name.Name
				var source bytes.Buffer
				require.NoError(t, format.Node(&source, files, file))
				sources[path] = source.Bytes()
			}
		}
	}
	require.Empty(t, missing, "%s replaces functions that its package no longer has", sabotage)
	return sources
}

// functionsOf returns a file's functions by name, and its methods by receiver type and name.
func functionsOf(file *ast.File) map[string]*ast.FuncDecl {
	functions := map[string]*ast.FuncDecl{}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			name := function.Name.Name
			if function.Recv != nil {
				name = types.ExprString(function.Recv.List[0].Type) + "." + name
			}
			functions[name] = function
		}
	}
	return functions
}

func TestTheObserverCatchesABrokenController(t *testing.T) {
	t.Parallel()
	broken, r := buildSabotaged(t), usualRules()
	closed := r.pools[windowed]
	closed.Open = func(time.Time) bool { return false }
	r.pools[windowed], r.window = closed, v1.Window{Schedule: v1.Schedule(fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24)), Duration: "1m"}
	w := newWorld(t, r, 2*time.Second)
	report := w.apps[len(w.apps)-1]
	w.Update(report, func() { report.Spec.Replicas = new(int32(12)) })
	startChartHost(w, startProxy(w), broken)
	for app, workload := range workloads() {
		if app != spotBase {
			w.WaitPods(app, workload.Replicas)
		}
	}
	w.WaitAvailable(report)
	w.Until("the observer to hold the controller to every pod", w.observer.PodsAreKnown)
	caught := func(promise observer.Promise) {
		w.Until(fmt.Sprintf("the observer to report a breach of %q", promise), func() bool { return len(w.observer.Violations()[promise]) > 0 })
		t.Log(promise, "-", w.observer.Violations()[promise][0])
	}

	w.Update(w.class, func() { w.UseNewImage(w.class, awssim.ImageFault{}) })
	for _, promise := range []observer.Promise{
		observer.OneInstanceAClaim, observer.OthersUntouched, observer.PodBudget, observer.Allowance, observer.SingleReplica,
		observer.SuccessorsFirst, observer.GoodImageKept, observer.NodeBudget, observer.Window, observer.Limit, observer.TrueReason,
	} {
		caught(promise)
	}
	w.Update(w.class, func() { w.UseNewImage(w.class, awssim.ImageFault{CrashesPods: true}) })
	caught(observer.BadImageTakenBack)
	require.True(t, slices.ContainsFunc(w.observer.Unsettled(), func(open string) bool { return strings.HasPrefix(open, "pod "+spotBase) }))
}
