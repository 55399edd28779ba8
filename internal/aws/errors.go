package aws

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/smithy-go"
)

// Code returns the error code that AWS answered with, or "" if it did not answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Denied returns the IAM action whose denial caused err.
func Denied(err error) (action string, ok bool) {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || !IsDenial(api.ErrorCode()) {
		return "", false
	}
	called := "the call"
	if op, ok := errors.AsType[*smithy.OperationError](err); ok {
		called = actionName(op.Service(), op.Operation())
	}
	return DeniedAction(api.ErrorMessage(), called), true
}

// IsDenial reports whether an error code means that IAM refused.
func IsDenial(code string) bool {
	return code == "UnauthorizedOperation" || code == "AccessDenied" || code == "AccessDeniedException"
}

var actionInDenial = regexp.MustCompile(`not authorized to perform:? ([a-z0-9-]+:[A-Za-z]+)`)

// DeniedAction returns the action that a denial's message names, or else the one that was
// called. They differ where one call needs several, as CreateFleet needs iam:PassRole.
func DeniedAction(message, called string) string {
	if m := actionInDenial.FindStringSubmatch(message); m != nil {
		return m[1]
	}
	return called
}

// DenialAdvice says what to do about a denied action.
func DenialAdvice(action string) string {
	return fmt.Sprintf("AWS denied %s; allow it in the controller's IAM policy", action)
}

// Explain formats an error for a condition. It leaves out request IDs, so that an unchanged problem keeps an unchanged
// message.
func Explain(err error) string {
	if action, ok := Denied(err); ok {
		return DenialAdvice(action)
	}
	api, answered := errors.AsType[smithy.APIError](err)
	op, called := errors.AsType[*smithy.OperationError](err)
	if answered && called {
		return fmt.Sprintf("%s failed with %s: %s", actionName(op.Service(), op.Operation()), api.ErrorCode(), api.ErrorMessage())
	}
	return err.Error()
}
