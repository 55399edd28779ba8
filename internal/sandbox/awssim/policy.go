package awssim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type statement struct {
	Sid       string
	Effect    string
	Action    oneOrMany
	Resource  oneOrMany
	Condition map[string]map[string]oneOrMany
}

// oneOrMany is a string or a list of strings.
type oneOrMany []string

func (o *oneOrMany) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// EnforcePolicy refuses, from now on, every call that an IAM policy document
// does not allow. Nil allows everything again. A document that uses what the
// simulation cannot evaluate is an error, so that nothing is allowed by oversight.
func (c *Cloud) EnforcePolicy(document []byte) error {
	var policy struct {
		Version   string
		Statement []statement
	}
	if document != nil {
		policy.Statement = []statement{}
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&policy); err != nil {
			return fmt.Errorf("read policy: %w", err)
		}
	}
	for _, s := range policy.Statement {
		for operator := range s.Condition {
			if _, known := evaluateCondition(operator, nil, nil); !known {
				return fmt.Errorf("statement %q: the condition operator %s is not simulated", s.Sid, operator)
			}
		}
	}
	defer c.lock()()
	c.policy = policy.Statement
	return nil
}

// access is one action on one resource. A call may need several.
type access struct {
	action, resource          string
	resourceTags, requestTags map[string]string
	// context holds other condition keys.
	context map[string]string
}

// authorize checks accesses against the policy. An access that names no action is for the call's own.
func (c *Cloud) authorize(r *request, needs ...access) *apiError {
	for _, a := range needs {
		if a.action == "" {
			a.action = r.action()
		}
		if !c.allows(r, &a) {
			r.violation = a.action + " on " + a.resource
			return c.denied(r, a.action, a.resource)
		}
	}
	if r.flag("DryRun") {
		return fail("DryRunOperation", "Request would have succeeded, but DryRun flag is set.").withStatus(http.StatusPreconditionFailed)
	}
	return nil
}

func (c *Cloud) allows(r *request, a *access) bool {
	if c.policy == nil || r.admin() {
		return true
	}
	allowed := false
	for i := range c.policy {
		if s := &c.policy[i]; s.covers(r, a) {
			if s.Effect != "Allow" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

func (s *statement) covers(r *request, a *access) bool {
	if !matchesAnyGlob(s.Action, a.action) || !matchesAnyGlob(s.Resource, a.resource) {
		return false
	}
	for operator, tests := range s.Condition {
		for key, wanted := range tests {
			if ok, _ := evaluateCondition(operator, wanted, a.values(r, key)); !ok {
				return false
			}
		}
	}
	return true
}

// values looks up a condition key. It returns nothing for one that the call does not have.
func (a *access) values(r *request, key string) []string {
	from, name := a.context, key
	switch prefix, tag, _ := strings.Cut(key, "/"); prefix {
	case "aws:TagKeys":
		return sortedKeys(a.requestTags)
	case "aws:RequestedRegion":
		return []string{r.region}
	case "aws:RequestTag":
		from, name = a.requestTags, tag
	case "aws:ResourceTag", "ec2:ResourceTag":
		from, name = a.resourceTags, tag
	}
	if value, ok := from[name]; ok {
		return []string{value}
	}
	return nil
}

// evaluateCondition evaluates one condition on the values that a key has in the call.
func evaluateCondition(operator string, wanted, got []string) (ok, known bool) {
	operator, forAll := strings.CutPrefix(operator, "ForAllValues:")
	operator, forAny := strings.CutPrefix(operator, "ForAnyValue:")
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	negated := strings.Contains(operator, "Not")
	var match func(string) bool
	switch operator {
	case "Null":
		return slices.Contains(wanted, fmt.Sprint(len(got) == 0)), true
	case "StringEquals", "StringNotEquals":
		match = func(v string) bool { return slices.Contains(wanted, v) != negated }
	case "StringLike", "StringNotLike", "ArnLike":
		match = func(v string) bool { return matchesAnyGlob(wanted, v) != negated }
	default:
		return false, false
	}
	switch {
	case forAll:
		return !slices.ContainsFunc(got, func(v string) bool { return !match(v) }), true
	case len(got) == 0:
		// IAM lets a missing key satisfy a negated operator, except under ForAnyValue.
		matchesMissing := negated && !forAny
		return ifExists || matchesMissing, true
	}
	return slices.ContainsFunc(got, match), true
}

func (c *Cloud) denied(r *request, action, resource string) *apiError {
	why := fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s because no identity-based policy allows the %s action",
		c.callerARN(), action, resource, action)
	switch r.service {
	case "ec2":
		return fail("UnauthorizedOperation", "You are not authorized to perform this operation. %s.", why).withStatus(http.StatusForbidden)
	case "iam", "sts", "sqs":
		return fail("AccessDenied", "%s", why).withStatus(http.StatusForbidden)
	}
	return fail("AccessDeniedException", "%s", why)
}

func (c *Cloud) callerARN() string {
	return "arn:aws:sts::" + c.account + ":assumed-role/sandbox-controller/sandbox"
}

func (c *Cloud) arn(service, resource string) string {
	if service == "iam" {
		return "arn:aws:iam::" + c.account + ":" + resource
	}
	return "arn:aws:" + service + ":" + Region + ":" + c.account + ":" + resource
}

// ec2Access is the call's own action on an EC2 resource that exists.
func (c *Cloud) ec2Access(kind, id string, tags map[string]string) access {
	return access{resource: c.arn("ec2", kind+"/"+id), resourceTags: tags}
}

// createAccesses returns what a call needs to create an EC2 resource with tags.
func (c *Cloud) createAccesses(action, kind string, tags map[string]string) []access {
	resource := c.arn("ec2", kind+"/*")
	needs := []access{{action: "ec2:" + action, resource: resource, requestTags: tags}}
	if len(tags) > 0 {
		needs = append(needs, access{
			action: "ec2:CreateTags", resource: resource, requestTags: tags, context: map[string]string{"ec2:CreateAction": action},
		})
	}
	return needs
}

func (c *Cloud) passRoleAccess(role string) access {
	return access{
		action: "iam:PassRole", resource: c.arn("iam", "role/"+role),
		context: map[string]string{"iam:PassedToService": "ec2.amazonaws.com"},
	}
}
