package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

type zoneRequest struct {
	target scope
	zone   string
	until  time.Time
	clear  bool
}

func newAvoidZoneCommand(c *connection) *cobra.Command {
	var request zoneRequest
	var span time.Duration
	cmd := &cobra.Command{
		Use:   "avoid-zone ZONE [POOL]",
		Short: "Launch no nodes in a zone",
		Long: `Launch no nodes in a zone, for one pool or for the whole cluster. Nodes that already run there stay.
ZONE is a name such as us-east-1a, or an ID such as use1-az4, by which AWS reports outages.
The choice is an annotation, so a GitOps self-heal leaves it alone.`,
		Example: "  tenon avoid-zone us-east-1a --for 6h\n  tenon avoid-zone us-east-1a --clear",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var scopeErr, spanErr error
			request.zone = args[0]
			request.target, scopeErr = parseScope(args[1:])
			request.until, spanErr = parseEnd(cmd, span)
			if err := errors.Join(scopeErr, spanErr); err != nil {
				return err
			}
			kube, err := c.client()
			if err != nil {
				return err
			}
			outcome, err := request.apply(cmd.Context(), kube)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), outcome)
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&span, "for", 0, "use the zone again after this long, such as 6h")
	cmd.Flags().BoolVar(&request.clear, "clear", false, "use the zone again now")
	cmd.MarkFlagsMutuallyExclusive("for", "clear")
	return cmd
}

func (r zoneRequest) apply(ctx context.Context, c client.Client) (string, error) {
	zone, err := resolveZone(ctx, c, r.zone)
	switch {
	case err != nil && !r.clear:
		return "", err
	case err != nil:
		// A zone that no class selects any more can still be cleared.
		zone = r.zone
	}
	var wasAvoided bool
	declared, err := r.target.annotate(ctx, c, func(annotations map[string]string) labels.Set {
		zones := v1.ZonesAvoidedByAnnotation(annotations, time.Now())
		_, wasAvoided = zones[zone]
		zones[zone] = r.until
		if r.clear {
			delete(zones, zone)
		}
		return labels.Set{v1.AnnotationAvoidZones: v1.FormatAvoidZones(zones)}
	})
	switch {
	case err != nil:
		return "", err
	case r.clear && slices.Contains(declared.AvoidZones, zone):
		return "", fmt.Errorf("%s still avoids %s, because spec.disruption.avoidZones lists it; change that where it is declared", r.target, zone)
	case r.clear && !wasAvoided:
		return fmt.Sprintf("Nothing to clear: %s has no annotation for %s.", r.target, zone), nil
	case r.clear:
		return fmt.Sprintf("No longer avoiding %s in %s.", zone, r.target), nil
	case r.until.IsZero():
		return fmt.Sprintf("Avoiding %s in %s until it is cleared.", zone, r.target), nil
	}
	return fmt.Sprintf("Avoiding %s in %s until %s.", zone, r.target, r.until.Format(time.RFC3339)), nil
}

// resolveZone returns the name of the zone that has this name or ID, among those that classes select.
func resolveZone(ctx context.Context, c client.Reader, nameOrID string) (string, error) {
	var classes v1.EC2NodeClassList
	if err := c.List(ctx, &classes); err != nil {
		return "", fmt.Errorf("list node classes: %w", err)
	}
	known := sets.New[string]()
	for _, class := range classes.Items {
		if class.Status.Resolved == nil {
			continue
		}
		for _, subnet := range class.Status.Resolved.Subnets {
			if subnet.Zone == nameOrID || subnet.ZoneID == nameOrID {
				return subnet.Zone, nil
			}
			known.Insert(subnet.Zone)
		}
	}
	if len(known) == 0 {
		return "", fmt.Errorf("no node class has found its subnets yet, so zone %q is unknown; declare it in spec.disruption.avoidZones instead", nameOrID)
	}
	return "", fmt.Errorf("no node class has a subnet in zone %q; choose one of %s", nameOrID, strings.Join(sets.List(known), ", "))
}
