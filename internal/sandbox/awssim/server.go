package awssim

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxBody is far above any real request. It only bounds memory.
const maxBody = 16 << 20

// request is one call, of any protocol.
type request struct {
	service, operation string
	accessKey, region  string
	// host is where the client reaches the account.
	host string
	path string
	body []byte
	// params is set for the query protocols.
	*params
	// violation is what the enforced policy did not allow.
	violation string
	faulted   bool
}

// action is the call's name in IAM policies.
func (r *request) action() string { return r.service + ":" + r.operation }

func (r *request) admin() bool { return r.accessKey == AdminAccessKey }

func (r *request) decode(into any) *apiError {
	if err := json.Unmarshal(r.body, into); err != nil {
		return fail("SerializationException", "%v", err)
	}
	return nil
}

// ServeHTTP answers a call to any of the services.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	r, err := readRequest(w, hr)
	if err != nil {
		writeError(w, r, err)
		return
	}
	account := c
	if r.accessKey == OtherAccessKey {
		account = c.other()
	}
	if r.action() == "sqs:ReceiveMessage" {
		account.awaitMessages(hr.Context(), r)
		if hr.Context().Err() != nil {
			return
		}
	}
	body, lost, err := account.handle(r)
	switch {
	case lost:
		panic(http.ErrAbortHandler)
	case err != nil:
		writeError(w, r, err)
	default:
		writeReply(w, r, http.StatusOK, body)
	}
}

func readRequest(w http.ResponseWriter, hr *http.Request) (*request, *apiError) {
	r := &request{host: hr.Host, path: hr.URL.Path}
	// The signature's scope, KEY/DATE/REGION/SERVICE/aws4_request, tells the services apart.
	_, credential, _ := strings.Cut(hr.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	if len(scope) < 5 {
		return r, fail("MissingAuthenticationToken", "The request is not signed; any access key will do.").withStatus(http.StatusForbidden)
	}
	r.accessKey = scope[0]
	r.region = scope[2]
	r.service = scope[3]
	var err error
	if r.body, err = io.ReadAll(http.MaxBytesReader(w, hr.Body, maxBody)); err != nil {
		return r, fail("InvalidInput", "%v", err)
	}
	switch {
	case r.usesQueryProtocol():
		form, err := url.ParseQuery(string(r.body))
		if err != nil {
			return r, fail("MalformedQueryString", "%v", err)
		}
		r.params = parseParams(form)
		r.operation = r.str("Action")
	case r.service == "eks":
		r.operation = eksOperation(hr.Method, r.path)
	default:
		_, r.operation, _ = strings.Cut(hr.Header.Get("X-Amz-Target"), ".")
	}
	return r, nil
}

func (r *request) usesQueryProtocol() bool {
	return r.service == "ec2" || r.service == "iam" || r.service == "sts"
}

// handle runs a call past faults and throttling, and logs it.
func (c *Cloud) handle(r *request) (body string, lost bool, err *apiError) {
	defer c.lockAndAdvance()()
	if !Reads(r.action()) && r.service != "sqs" {
		c.activity++
	}
	if r.admin() {
		body, err = c.dispatch(r)
		return body, false, err
	}
	lost, err = c.applyFaults(r)
	if err == nil {
		err = c.throttle(r)
	}
	if err == nil {
		body, err = c.dispatch(r)
	}
	c.record(r, err)
	return body, lost, err
}

// dispatch passes a call to its service. The body means nothing beside an error.
func (c *Cloud) dispatch(r *request) (string, *apiError) {
	if r.region != Region && r.service != "iam" && r.service != "sts" && r.service != "pricing" {
		return "", fail("AuthFailure", "The sandbox has one region, %s, and this call is for %q.", Region, r.region).withStatus(http.StatusUnauthorized)
	}
	switch r.service {
	case "ec2":
		result, err := c.serveEC2(r)
		return string(el(r.operation+"Response", result)), err
	case "iam", "sts":
		result, err := c.serveIAM(r)
		return string(el(r.operation+"Response", el(r.operation+"Result", result))), err
	}
	reply, err := c.dispatchJSON(r)
	return toJSON(reply), err
}

// object is a JSON reply or a part of one.
type object = map[string]any

func (c *Cloud) dispatchJSON(r *request) (object, *apiError) {
	switch r.service {
	case "sqs":
		return c.serveSQS(r)
	case "ssm":
		return c.serveSSM(r)
	case "pricing":
		return c.servePricing(r)
	case "eks":
		return c.serveEKS(r)
	}
	return nil, unknownAction(r)
}

func unknownAction(r *request) *apiError {
	return fail("InvalidAction", "The sandbox does not simulate %s.", r.action())
}

func toJSON(o object) string {
	data, _ := json.Marshal(o)
	return string(data)
}

func writeError(w http.ResponseWriter, r *request, e *apiError) {
	detail := el("Error", text("Code", e.code), text("Message", e.message))
	switch {
	case r.service == "ec2":
		writeReply(w, r, e.status, string(el("Response", el("Errors", detail))))
	case r.usesQueryProtocol():
		writeReply(w, r, e.status, string(el("ErrorResponse", detail)))
	default:
		if e.code == "QueueDoesNotExist" {
			w.Header().Set("X-Amzn-Query-Error", "AWS.SimpleQueueService.NonExistentQueue;Sender")
		}
		w.Header().Set("X-Amzn-Errortype", e.code)
		writeReply(w, r, e.status, toJSON(object{"__type": e.code, "message": e.message}))
	}
}

func writeReply(w http.ResponseWriter, r *request, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	if r.usesQueryProtocol() {
		w.Header().Set("Content-Type", "text/xml")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}
