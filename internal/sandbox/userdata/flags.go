package userdata

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
)

// applyFlags applies a kubelet's command line, which outranks its configuration file.
func (k *Kubelet) applyFlags(line string) error {
	args, err := splitWords(line)
	if err != nil {
		return fmt.Errorf("kubelet flags: %w", err)
	}
	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Int64Var(&k.MaxPods, "max-pods", k.MaxPods, "")
	flags.Int64Var(&k.PodsPerCore, "pods-per-core", k.PodsPerCore, "")
	flags.Func("node-labels", "", pairsInto(&k.Labels, "="))
	flags.Func("kube-reserved", "", pairsInto(&k.KubeReserved, "="))
	flags.Func("system-reserved", "", pairsInto(&k.SystemReserved, "="))
	flags.Func("eviction-hard", "", pairsInto(&k.EvictionHard, "<"))
	flags.Func("register-with-taints", "", k.setTaints)
	flags.Func("feature-gates", "", k.addFeatureGates)
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("kubelet flags: %w", err)
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("the kubelet takes no argument, and was given %q", flags.Arg(0))
	}
	return nil
}

// splitWords splits a line as a service manager does: at spaces outside quotes, which it removes.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	for _, r := range line + " " {
		isQuote := r == '"' || r == '\''
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && isQuote:
			quote = r
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// pairsInto reads a flag such as a=1,b=2. Its first use replaces the map, and later ones add to it.
func pairsInto(target *map[string]string, separator string) func(string) error {
	pairs := map[string]string{}
	return func(list string) error {
		for _, pair := range splitList(list) {
			key, value, ok := strings.Cut(pair, separator)
			if !ok {
				return fmt.Errorf("%q lacks %q", pair, separator)
			}
			pairs[key] = value
		}
		*target = pairs
		return nil
	}
}

// setTaints reads key=value:effect or key:effect. A repeated flag replaces the earlier one.
func (k *Kubelet) setTaints(list string) error {
	k.Taints = nil
	for _, text := range splitList(list) {
		pair, effect, ok := strings.Cut(text, ":")
		if !ok {
			return fmt.Errorf("taint %q has no effect", text)
		}
		key, value, _ := strings.Cut(pair, "=")
		k.Taints = append(k.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return nil
}

func (k *Kubelet) addFeatureGates(list string) error {
	if k.FeatureGates == nil {
		k.FeatureGates = map[string]bool{}
	}
	for _, pair := range splitList(list) {
		gate, value, _ := strings.Cut(pair, "=")
		enabled, err := strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("feature gate %s: %w", gate, err)
		}
		k.FeatureGates[gate] = enabled
	}
	return nil
}
