package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube"
)

var errNoResources = errors.New("this cluster has no Tenon resources; check --context")

// scope is what a pause or an avoided zone applies to: one pool, or the cluster if that is empty.
type scope struct{ pool string }

// parseScope refuses an empty argument, which an unset shell variable gives and which would mean the whole cluster.
func parseScope(args []string) (scope, error) {
	if len(args) == 0 {
		return scope{}, nil
	}
	if args[0] == "" {
		return scope{}, errors.New("the pool's name is empty; leave it out to act on the whole cluster")
	}
	return scope{args[0]}, nil
}

func (s scope) String() string {
	if s.pool == "" {
		return "the cluster"
	}
	return "pool " + s.pool
}

// pools returns the one pool, or all of the cluster's.
func (s scope) pools(ctx context.Context, c client.Reader) ([]v1.NodePool, error) {
	if s.pool != "" {
		pool, err := readPool(ctx, c, s.pool)
		if err != nil {
			return nil, err
		}
		return []v1.NodePool{*pool}, nil
	}
	var list v1.NodePoolList
	err := c.List(ctx, &list)
	if meta.IsNoMatchError(err) {
		err = errNoResources
	}
	return list.Items, err
}

// command returns a command line for the scope, such as "tenon resume batch".
func (s scope) command(verb string) string { return strings.TrimSpace("tenon " + verb + " " + s.pool) }

// annotate lets edit change the annotations, and removes those that it sets to "".
// It returns the restrictions that the object declares in its spec.
func (s scope) annotate(ctx context.Context, c client.Client, edit func(present map[string]string) (changes labels.Set)) (v1.Restrictions, error) {
	obj, declared := s.object()
	mutate := func() {
		changes := edit(obj.GetAnnotations())
		annotations := labels.Merge(obj.GetAnnotations(), changes)
		maps.DeleteFunc(annotations, func(key, value string) bool { return changes.Has(key) && value == "" })
		obj.SetAnnotations(annotations)
	}
	err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) && s.pool == "" {
		// A cluster needs no ClusterSettings, so the first annotation creates them.
		mutate()
		if len(obj.GetAnnotations()) == 0 {
			return *declared, nil
		}
		if err := c.Create(ctx, obj); !apierrors.IsAlreadyExists(err) {
			return *declared, err
		}
		obj, declared = s.object()
		err = c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	}
	if err == nil {
		err = kube.NewPatcher(c).Patch(ctx, obj, kube.RetryOnConflict, mutate)
	}
	switch {
	case meta.IsNoMatchError(err):
		err = errNoResources
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("there is no pool %q; 'tenon status' lists them", s.pool)
	}
	return *declared, err
}

func (s scope) object() (client.Object, *v1.Restrictions) {
	if s.pool == "" {
		settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
		return settings, &settings.Spec.Disruption.Restrictions
	}
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: s.pool}}
	return pool, &pool.Spec.Disruption.Restrictions
}

// parseEnd returns when a --for flag runs out, or the zero time where it is not given.
func parseEnd(cmd *cobra.Command, span time.Duration) (time.Time, error) {
	if !cmd.Flags().Changed("for") {
		return time.Time{}, nil
	}
	if span <= 0 {
		return time.Time{}, errors.New("--for must be longer than zero, such as 2h")
	}
	return time.Now().Add(span).UTC().Round(time.Second), nil
}

func newPauseCommand(c *connection) *cobra.Command {
	var (
		span time.Duration
		now  bool
	)
	cmd := &cobra.Command{
		Use:   "pause [POOL]",
		Short: "Stop voluntary disruption in a pool, or in the whole cluster",
		Long: `Stop consolidation, expiry, rollouts and the emptying of deleted pools.
Drains that have begun are finished, unless --now calls them off: their nodes then keep the pods that are left, and take new ones.
No pause stops scale-up, an interruption, a repair, maxLifetime, a deleted Node or a forced deletion.
The pause is an annotation, so a GitOps self-heal leaves it alone.`,
		Example: "  tenon pause\n  tenon pause batch --for 2h\n  tenon pause batch --now",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, scopeErr := parseScope(args)
			until, spanErr := parseEnd(cmd, span)
			if err := errors.Join(scopeErr, spanErr); err != nil {
				return err
			}
			kubeClient, err := c.client()
			if err != nil {
				return err
			}
			value, end := "true", "it is resumed"
			if !until.IsZero() {
				value = until.Format(time.RFC3339)
				end = value
			}
			_, err = target.annotate(cmd.Context(), kubeClient, func(present map[string]string) labels.Set {
				// A pause that is only lengthened keeps stopping drains.
				now = now || v1.DrainsPausedByAnnotation(present, time.Now())
				changes := labels.Set{v1.AnnotationPaused: value, v1.AnnotationDrainsPaused: ""}
				if now {
					changes[v1.AnnotationDrainsPaused] = "true"
				}
				return changes
			})
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Paused voluntary disruption in %s until %s.\n", target, end)
			drains := pausedDrains{kube: kubeClient, target: target, out: cmd.OutOrStdout()}
			if now {
				return drains.awaitStop(cmd.Context())
			}
			drains.mention(cmd.Context())
			return nil
		},
	}
	cmd.Flags().DurationVar(&span, "for", 0, "resume after this long, such as 2h")
	cmd.Flags().BoolVar(&now, "now", false, "also stop the drains that have begun")
	return cmd
}

func newResumeCommand(c *connection) *cobra.Command {
	return &cobra.Command{
		Use:     "resume [POOL]",
		Example: "  tenon resume general\n  tenon resume",
		Short:   "End a pause of a pool, or of the whole cluster",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := parseScope(args)
			if err != nil {
				return err
			}
			kubeClient, err := c.client()
			if err != nil {
				return err
			}
			return resume(cmd.Context(), kubeClient, target, cmd.OutOrStdout())
		},
	}
}

func resume(ctx context.Context, c client.Client, target scope, out io.Writer) error {
	var wasPaused bool
	declared, err := target.annotate(ctx, c, func(present map[string]string) labels.Set {
		_, wasPaused = v1.PausedByAnnotation(present, time.Now())
		return labels.Set{v1.AnnotationPaused: "", v1.AnnotationDrainsPaused: ""}
	})
	if err != nil {
		return err
	}
	if declared.Paused {
		return fmt.Errorf("%s stays paused, because it sets spec.disruption.paused; change that where it is declared", target)
	}
	return writeResumed(ctx, c, target, target.String(), wasPaused, out)
}

// writeResumed says "Resumed" only if something was paused, and no other pause holds it.
func writeResumed(ctx context.Context, c client.Reader, target scope, what string, wasPaused bool, out io.Writer) error {
	others, err := pausesInForce(ctx, c, target)
	switch {
	case !wasPaused:
		fmt.Fprintf(out, "Nothing changed: %s had no pause for this command to end.\n", what)
	case len(others) > 0 || err != nil:
		fmt.Fprintf(out, "Ended the pause of %s.\n", what)
	default:
		fmt.Fprintf(out, "Resumed %s.\n", what)
	}
	for _, other := range others {
		fmt.Fprintf(out, "Note: %s.\n", other)
	}
	return err
}

// pausesInForce describes every pause that overlaps with the scope, and how to end it.
func pausesInForce(ctx context.Context, c client.Reader, target scope) ([]string, error) {
	var pauses []string
	add := func(what string, annotated, declared bool, command, field string) {
		switch {
		case declared:
			pauses = append(pauses, fmt.Sprintf("%s has a pause of its own, which still holds; %s declares it", what, field))
		case annotated:
			pauses = append(pauses, fmt.Sprintf("%s has a pause of its own, which still holds; '%s' ends it", what, command))
		}
	}
	addScope := func(s scope, annotations map[string]string, declared bool) {
		_, annotated := v1.PausedByAnnotation(annotations, time.Now())
		add(s.String(), annotated, declared, s.command("resume"), "spec.disruption.paused")
	}
	settings, settingsErr := readSettings(ctx, c)
	addScope(scope{}, settings.Annotations, settings.Spec.Disruption.Paused)
	pools, err := target.pools(ctx, c)
	for i := range pools {
		pool := &pools[i]
		s := scope{pool.Name}
		addScope(s, pool.Annotations, pool.Spec.Disruption.Paused)
		add("the rollout of "+s.String(), pool.RolloutPaused(), pool.Spec.Rollout.Paused, s.command("rollout resume"), "spec.rollout.paused")
	}
	return pauses, errors.Join(settingsErr, err)
}

// readSettings returns empty settings if the cluster has none, or if the user may read only pools.
func readSettings(ctx context.Context, c client.Reader) (*v1.ClusterSettings, error) {
	settings := &v1.ClusterSettings{}
	err := c.Get(ctx, client.ObjectKey{Name: v1.ClusterSettingsName}, settings)
	if apierrors.IsForbidden(err) {
		return settings, nil
	}
	return settings, client.IgnoreNotFound(err)
}
