package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// sentence returns an error's text with a full stop, and a capital letter unless it begins with a name.
func sentence(err error) string {
	text := err.Error()
	first, _, _ := strings.Cut(text, " ")
	if first != "" && !strings.ContainsFunc(strings.TrimSuffix(first, ":"), func(r rune) bool { return !unicode.IsLower(r) }) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// addCreateError reports a creation that wrote nothing.
func (o *object) addCreateError(diags *diag.Diagnostics, name string, err error) {
	detail := sentence(err)
	switch {
	case errors.Is(err, apply.ErrExists):
		detail += fmt.Sprintf(" Choose another name, or manage the existing one by importing it:\n\n  terraform import %s.<resource name> %s", o.typeName, name)
	case errors.Is(err, apply.ErrDeleting):
		detail += " It goes once no pool or node needs it. Choose another name, or try again then."
	}
	diags.AddError(o.title(name, "was not created"), detail)
}

// afterwards returns a context for the last look at the cluster, which must happen after a timeout or Ctrl-C too.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
}

// warnIfUnattended says what to run if no controller will carry on after the apply.
func (op *operation) warnIfUnattended(ctx context.Context, diags *diag.Diagnostics) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if leader, err := op.Leader(ctx); err == nil && !leader.Resident {
		diags.AddWarning("No Tenon controller is running in the cluster",
			"Once this apply ends, pending pods get no nodes, failed nodes are not replaced, and unfinished rollouts stand still. "+
				"Install Tenon's Helm chart, or run `tenon controller`. If this apply goes on to install the chart, there is nothing to do.")
	}
}

// explainRead words a data source's failure.
func explainRead(err error) string {
	if errors.Is(err, errUnknownConfig) {
		return sentence(err) + " Give this data source a depends_on that names what is being created, so that it is read during the apply."
	}
	return sentence(err)
}
