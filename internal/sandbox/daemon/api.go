package daemon

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// Call is a remote procedure of a running sandbox. Its value is the URL path.
type Call[In, Out any] string

// The calls that a sandbox answers.
const (
	ListInstances Call[struct{}, []Instance]               = "instances"
	ListTemplates Call[struct{}, []awssim.LaunchTemplate]  = "templates"
	ListProfiles  Call[struct{}, []awssim.InstanceProfile] = "profiles"
	// PublishImage takes an image fault, or none, and returns the version.
	PublishImage Call[string, string]         = "publish-image"
	Interrupt    Call[Interruption, struct{}] = "interrupt"
	SellOut      Call[Shortage, struct{}]     = "sell-out"
)

// Do makes the call to the sandbox in a folder.
func (c Call[In, Out]) Do(ctx context.Context, dir string, in In) (out Out, err error) {
	var a address
	data, err := os.ReadFile(filepath.Join(dir, addressFile))
	if err != nil || !Running(dir) || json.Unmarshal(data, &a) != nil {
		return out, fmt.Errorf("no sandbox is ready in %s; start one with tenon-sandbox up", dir)
	}
	if data, err = json.Marshal(in); err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/"+string(c), bytes.NewReader(data))
	if err != nil {
		return out, err
	}
	request.Header.Set("Authorization", "Bearer "+a.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return out, errors.New(strings.TrimSpace(string(message)))
	}
	err = json.NewDecoder(response.Body).Decode(&out)
	return out, err
}

func (c Call[In, Out]) serve(mux *http.ServeMux, handle func(In) (Out, error)) {
	mux.HandleFunc("POST /"+string(c), func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out, err = handle(in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(out)
	})
}

// requireToken keeps out other users of the machine, and pages in a browser.
func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "the token is not this sandbox's", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
