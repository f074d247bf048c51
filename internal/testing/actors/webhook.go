package actors

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/kx-engine/kx/internal/testing/testpki"
)

// DenyAnnotation on an object makes the webhook deny it, with the annotation's value as the reason.
const DenyAnnotation = "webhook.kx.test/deny"

// Webhook is a TLS server with three paths. /validate denies objects that carry DenyAnnotation, and quotes their data
// as a careless policy would. /mutate adds spec.injected. /convert converts between versions that share a schema.
type Webhook struct {
	// URL and CABundle go into a clientConfig.
	URL      string
	CABundle []byte

	server  *http.Server
	down    atomic.Bool
	denials atomic.Int64
}

// StartWebhook listens on a free loopback port.
func StartWebhook() (*Webhook, error) {
	ca := testpki.NewCA()
	return listen("127.0.0.1:0", ca, ca.Server())
}

func listen(address string, ca *testpki.CA, pair testpki.Pair) (*Webhook, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	w := &Webhook{URL: "https://" + listener.Addr().String(), CABundle: ca.Cert}
	w.server = &http.Server{Handler: http.HandlerFunc(w.serve), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = w.server.Serve(tls.NewListener(listener, pair.TLS())) }()
	return w, nil
}

// SetDown makes the webhook drop every call, or answer again.
func (w *Webhook) SetDown(down bool) { w.down.Store(down) }

// Denials counts the requests denied so far, dry runs aside.
func (w *Webhook) Denials() int { return int(w.denials.Load()) }

// Close stops the server.
func (w *Webhook) Close() { w.server.Close() }

// review holds what is needed of both an AdmissionReview and a ConversionReview.
type review struct {
	APIVersion, Kind string
	Request          struct {
		UID, DesiredAPIVersion string
		DryRun                 bool
		Object                 fields
		Objects                []fields
	}
}

func (w *Webhook) serve(rw http.ResponseWriter, r *http.Request) {
	if w.down.Load() {
		panic(http.ErrAbortHandler)
	}
	var in review
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(rw, err.Error(), http.StatusBadRequest)
		return
	}
	var response fields
	switch r.URL.Path {
	case "/validate":
		response = w.validate(in)
	case "/mutate":
		response = fields{"allowed": true, "patchType": "JSONPatch", "patch": []byte(`[{"op":"add","path":"/spec/injected","value":true}]`)}
	case "/convert":
		for _, o := range in.Request.Objects {
			o["apiVersion"] = in.Request.DesiredAPIVersion
		}
		response = fields{"result": fields{"status": "Success"}, "convertedObjects": in.Request.Objects}
	default:
		http.NotFound(rw, r)
		return
	}
	response["uid"] = in.Request.UID
	rw.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(rw).Encode(fields{"apiVersion": in.APIVersion, "kind": in.Kind, "response": response})
}

func (w *Webhook) validate(in review) fields {
	reason, deny := (&object{Object: in.Request.Object}).GetAnnotations()[DenyAnnotation]
	if !deny {
		return fields{"allowed": true}
	}
	if !in.Request.DryRun {
		w.denials.Add(1)
	}
	if data, ok := in.Request.Object["data"]; ok {
		reason = fmt.Sprintf("%s (data: %v)", reason, data)
	}
	return fields{"allowed": false, "status": fields{"code": http.StatusForbidden, "message": reason}}
}
