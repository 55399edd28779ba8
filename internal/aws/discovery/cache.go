package discovery

import (
	"encoding/json"
	"fmt"
	"time"
)

const (
	// cacheTTL is long enough for classes that resolve together to share calls, and shorter than the time between
	// two resolutions of one class.
	cacheTTL = 15 * time.Second
	// cacheSize is room for the selectors of hundreds of classes. Beyond it, AWS is only called more often.
	cacheSize = 4096
)

// cachedCall returns the recent result for the same kind and input, or else calls fetch. Errors are not cached.
// Results are shared, so callers must not change them.
func cachedCall[T any](r *resolution, kind string, input any, fetch func() (T, error)) (T, error) {
	var zero T
	encoded, err := json.Marshal(input)
	if err != nil {
		return zero, fmt.Errorf("encode the question about %s: %w", kind, err)
	}
	key := kind + string(encoded)
	fetchAndCache := func() (any, error) {
		value, err := fetch()
		if err == nil {
			// The age counts from the start of the resolution, so that a slow call does not prolong it.
			r.resolver.cache.Add(key, value, cacheTTL-r.resolver.clock.Since(r.now))
		}
		return value, err
	}
	value, cached := r.resolver.cache.Get(key)
	switch {
	case r.fresh:
		value, err = fetchAndCache()
	case !cached:
		value, err, _ = r.resolver.inFlight.Do(key, fetchAndCache)
	}
	if err != nil {
		return zero, err
	}
	return value.(T), nil
}
