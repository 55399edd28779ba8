package sim

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/middleware"
)

// answerLife lets terminated instances drop out of EC2's lists.
const answerLife = 30 * time.Minute

// answers repeats what AWS has said while that is still true. Signing and
// parsing the controller's polls would otherwise take most of a simulation's time.
type answers struct {
	process *process

	mu sync.Mutex
	// kept is by action and parameters.
	kept map[string]answer
}

type answer struct {
	version uint64
	at      time.Time
	output  middleware.InitializeOutput
}

func (a *answers) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("RepeatAnswers", a.handle), middleware.Before)
}

func (a *answers) handle(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (middleware.InitializeOutput, middleware.Metadata, error) {
	a.process.calls.Add(1)
	defer a.process.calls.Add(-1)
	action := strings.ToLower(middleware.GetServiceID(ctx)) + ":" + middleware.GetOperationName(ctx)
	version, repeatable := a.process.cluster.AWS.AnswerVersion(action)
	if !repeatable {
		return next.HandleInitialize(ctx, in)
	}
	parameters, err := json.Marshal(in.Parameters)
	if err != nil {
		return middleware.InitializeOutput{}, middleware.Metadata{}, err
	}
	key := action + string(parameters)
	a.mu.Lock()
	last := a.kept[key]
	a.mu.Unlock()
	if last.version == version && time.Since(last.at) < answerLife {
		time.Sleep(callTime)
		return last.output, middleware.Metadata{}, nil
	}
	output, metadata, err := next.HandleInitialize(ctx, in)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.kept[key] = answer{version, time.Now(), output}
	}
	return output, metadata, err
}
