package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Failure is the error of a check that was read and did not pass.
type Failure struct{ message string }

func (f *Failure) Error() string { return f.message }

// Check returns nil if the check passes, a *Failure if it fails, and any other error if it cannot be read.
func (c *Caller) Check(ctx context.Context, check v1.Check) error {
	if check.Prometheus != nil {
		return c.query(ctx, check.Prometheus)
	}
	got, err := c.call(ctx, *check.HTTP, request{method: http.MethodGet})
	if err != nil || got.ok() {
		return err
	}
	// These statuses say that the check is set up wrongly or throttled, and nothing about the application.
	inconclusive := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests}
	if got.status < http.StatusBadRequest || slices.Contains(inconclusive, got.status) {
		return got.statusError()
	}
	return &Failure{got.statusError().Error()}
}

func (c *Caller) query(ctx context.Context, check *v1.PrometheusCheck) error {
	got, err := c.call(ctx, check.Server, request{
		method: http.MethodPost, subPath: "api/v1/query", contentType: "application/x-www-form-urlencoded",
		body: []byte(url.Values{"query": {check.Query}}.Encode()), readBody: true,
	})
	switch {
	case err != nil:
		return err
	case got.status == http.StatusBadRequest:
		return errors.New("the server refuses the query; check its syntax")
	case !got.ok():
		return got.statusError()
	}
	values, err := parseSamples(got.body)
	if err != nil {
		return err
	}
	for _, value := range values {
		if least, err := strconv.ParseFloat(check.Min, 64); err == nil && value < least {
			return &Failure{fmt.Sprintf("the query gives %g, which is below min %s", value, check.Min)}
		}
		if most, err := strconv.ParseFloat(check.Max, 64); err == nil && value > most {
			return &Failure{fmt.Sprintf("the query gives %g, which is above max %s", value, check.Max)}
		}
	}
	return nil
}

// parseSamples returns the numbers of an instant vector or a scalar. It leaves out NaN, as from 0/0, which neither
// passes nor fails a check.
func parseSamples(body []byte) ([]float64, error) {
	var reply struct {
		Data struct {
			ResultType model.ValueType `json:"resultType"`
			Result     json.RawMessage `json:"result"`
		} `json:"data"`
	}
	// The decoder's own errors are dropped, because they can quote the body.
	malformed := errors.New("the answer is not a Prometheus instant vector or scalar")
	if json.Unmarshal(body, &reply) != nil {
		return nil, malformed
	}
	result := reply.Data.Result
	if reply.Data.ResultType == model.ValScalar {
		result = fmt.Appendf(nil, `[{"value":%s}]`, result)
	} else if reply.Data.ResultType != model.ValVector {
		return nil, malformed
	}
	// A model.Vector would read a series without a value, such as a histogram, as zero.
	var series []struct{ Value *model.Scalar }
	if json.Unmarshal(result, &series) != nil {
		return nil, malformed
	}
	var values []float64
	for _, s := range series {
		if s.Value == nil {
			return nil, malformed
		}
		if value := float64(s.Value.Value); !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return nil, errors.New("the query gives no number; add `or vector(0)` if that is healthy")
	}
	return values, nil
}
