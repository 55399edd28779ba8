package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	formatText = "text"
	formatJSON = "json"
)

// outputFormat is the value of a command's -o flag.
type outputFormat struct {
	name    string
	allowed []string
}

// addOutputFlag gives cmd a -o flag that takes text, json and any others.
func addOutputFlag(cmd *cobra.Command, others ...string) *outputFormat {
	f := &outputFormat{name: formatText, allowed: append([]string{formatText, formatJSON}, others...)}
	cmd.Flags().VarP(f, "output", "o", "output format: "+strings.Join(f.allowed, ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *outputFormat) String() string { return f.name }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.name = name
	return nil
}

func (f *outputFormat) isJSON() bool { return f.name == formatJSON }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// newTable aligns tab-separated columns as kubectl does. Flush it when done.
func newTable(w io.Writer) *tabwriter.Writer {
	return tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
}

// silenceLibraries keeps client-go and controller-runtime from logging between the lines of progress.
func silenceLibraries() {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
}
