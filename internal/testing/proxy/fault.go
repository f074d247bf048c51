package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fault is what happens to a request.
type Fault int

const (
	// Pass forwards it.
	Pass Fault = iota
	// Throttle answers 429 with no Retry-After, which client-go does not retry by itself.
	Throttle
	// ThrottleForASecond answers 429 with Retry-After, as priority and fairness does.
	ThrottleForASecond
	// ServerError answers 500, as when etcd changes leader.
	ServerError
	// Reset closes the connection, and so fails every request in flight on it.
	Reset
	// LoseReply forwards the request and drops the answer.
	LoseReply
	// ExpireWatch answers a watch with 410 Gone.
	ExpireWatch
	// DropWatch forwards a watch and cuts it a moment later.
	DropWatch
	// Forbid answers 403, which no client retries.
	Forbid

	// The rest are wrong answers, as from a load balancer or a login gateway. The request is not forwarded.

	// BareNotFound answers 404 in plain text.
	BareNotFound
	// LoginPage answers 200 with HTML.
	LoginPage
	// EmptyJSON answers 200 with {}.
	EmptyJSON
	// AnotherObject answers 200 with an object that was not asked for.
	AnotherObject
)

// RandomWrongAnswers gives a wrong answer to a share of requests.
func RandomWrongAnswers(seed uint64, share float64) func(Request) Fault {
	draw := drawer(seed)
	return func(Request) Fault { return draw(share, BareNotFound, LoginPage, EmptyJSON, AnotherObject) }
}

// Random breaks a share of requests, and three times that share of watches. The seed fixes the sequence of faults;
// which request meets which depends on the order in which they arrive.
func Random(seed uint64, share float64) func(Request) Fault {
	draw := drawer(seed)
	return func(r Request) Fault {
		if r.Watch {
			return draw(3*share, Throttle, ServerError, Reset, ExpireWatch, ExpireWatch, DropWatch)
		}
		return draw(share, Throttle, ServerError, Reset, LoseReply)
	}
}

// drawer returns a function that picks one of the faults with the given chance, and is safe for concurrent use.
func drawer(seed uint64) func(chance float64, faults ...Fault) Fault {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(chance float64, faults ...Fault) Fault {
		mu.Lock()
		defer mu.Unlock()
		if random.Float64() >= chance {
			return Pass
		}
		return faults[random.IntN(len(faults))]
	}
}

func (p *Proxy) inject(fault Fault, w http.ResponseWriter, r *http.Request) {
	switch fault {
	case Pass:
		p.forward.ServeHTTP(w, r)
	case Throttle:
		reply(w, http.StatusTooManyRequests, status(apierrors.NewTooManyRequests("too many requests, please try again later", 0)))
	case ThrottleForASecond:
		w.Header().Set("Retry-After", "1")
		reply(w, http.StatusTooManyRequests, status(apierrors.NewTooManyRequests("too many requests, please try again later", 1)))
	case ServerError:
		reply(w, http.StatusInternalServerError, status(&apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "etcdserver: leader changed",
		}}))
	case Reset:
		r.Context().Value(connectionKey{}).(net.Conn).Close()
	case LoseReply:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case ExpireWatch:
		reply(w, http.StatusOK, map[string]any{"type": "ERROR", "object": status(apierrors.NewResourceExpired("too old resource version"))})
	case DropWatch:
		ctx, cancel := context.WithTimeout(r.Context(), 50*time.Millisecond)
		defer cancel()
		p.forward.ServeHTTP(w, r.WithContext(ctx))
	case Forbid:
		reply(w, http.StatusForbidden, status(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("refused by the test proxy"))))
	case BareNotFound:
		http.NotFound(w, r)
	case LoginPage:
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in</title>") // the client may have gone
	case EmptyJSON:
		reply(w, http.StatusOK, struct{}{})
	case AnotherObject:
		reply(w, http.StatusOK, map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metav1.ObjectMeta{
			Namespace: "elsewhere", Name: "another", UID: "00000000-0000-0000-0000-000000000000", ResourceVersion: "1",
		}})
	}
}

func status(err *apierrors.StatusError) metav1.Status {
	s := err.Status()
	s.APIVersion, s.Kind = "v1", "Status"
	return s
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}
