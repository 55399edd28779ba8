package policy

import (
	"fmt"
	"regexp"
	"strings"
)

// Scope is what a policy is written for.
type Scope struct {
	// Partition defaults to the region's: aws, aws-cn or aws-us-gov.
	Partition string
	Account   string
	Region    string
	// Cluster is the cluster's name.
	Cluster string
	// NodeRoles are the roles that nodes may get: a name, with its path if it has one, or an ARN.
	NodeRoles []string
	// Queue is the name or ARN of the interruption queue, if there is one.
	Queue string
	// SSMParameters are the names or ARNs of the account's own parameters that classes select images by.
	SSMParameters []string
}

// FieldError says which part of a Scope is wrong.
type FieldError struct {
	// Field is the name of a field of Scope.
	Field string
	// Problem says what was given and what is needed.
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func (s Scope) withDefaults() Scope {
	switch {
	case s.Partition != "":
	case strings.HasPrefix(s.Region, "cn-"):
		s.Partition = "aws-cn"
	case strings.HasPrefix(s.Region, "us-gov-"):
		s.Partition = "aws-us-gov"
	default:
		s.Partition = "aws"
	}
	return s
}

// validate keeps IAM's variables out of every field, and its wildcards out of all but roles and parameters.
func (s Scope) validate() error {
	if len(s.NodeRoles) == 0 {
		return &FieldError{"NodeRoles", "name at least one role that nodes run as"}
	}
	const arn = `arn:aws[a-z-]*:`
	for _, f := range []struct {
		name          string
		values        []string
		pattern, want string
	}{
		{"Partition", []string{s.Partition}, `aws(-[a-z]+)*`, "a partition such as aws"},
		{"Account", []string{s.Account}, `\d{12}`, "an account ID of 12 digits"},
		{"Region", []string{s.Region}, `[a-z]+(-[a-z]+)+-\d+`, "a region such as us-east-1"},
		{"Cluster", []string{s.Cluster}, `[0-9A-Za-z][\w.-]{0,99}`, "a cluster's name: up to 100 letters, digits, dots, hyphens and underscores"},
		{"NodeRoles", s.NodeRoles, `(` + arn + `iam::\d{12}:role/)?[\w+=,.@/*-]+`, "a role's name or ARN"},
		{"Queue", []string{s.Queue}, `((` + arn + `sqs:[a-z0-9-]+:\d{12}:)?[\w.-]{1,80})?`, "a queue's name or ARN"},
		{"SSMParameters", s.SSMParameters, `(` + arn + `ssm:[a-z0-9-]+:\d{12}:parameter/)?[\w./*-]+`, "a parameter's name or ARN"},
	} {
		valid := regexp.MustCompile(`^(` + f.pattern + `)$`)
		for _, value := range f.values {
			if !valid.MatchString(value) {
				return &FieldError{f.name, fmt.Sprintf("%q is not %s", value, f.want)}
			}
		}
	}
	return nil
}
