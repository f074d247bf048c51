package actors

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/reconcile"
	"github.com/kx-engine/kx/internal/testing/testpki"
)

var (
	services       = schema.GroupVersionResource{Version: "v1", Resource: "services"}
	configurations = schema.GroupVersionResource{
		Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations",
	}
)

// CanServeServices reports whether this machine lets kx.test/webhook listen on a Service's address. Linux treats all
// of 127.0.0.0/8 as loopback; macOS does not.
func CanServeServices() bool {
	listener, err := net.Listen("tcp", "127.96.0.2:0")
	return err == nil && listener.Close() == nil
}

// runWebhook is the image kx.test/webhook, which takes --start-delay=DURATION. After that delay it serves a Webhook at
// the address and first port of the Service named like its Deployment, and puts its authority into each
// ValidatingWebhookConfiguration that calls that Service.
func runWebhook(ctx context.Context, cp *controlplane.ControlPlane, deployment *object, args map[string]string) {
	if delay, _ := time.ParseDuration(args["start-delay"]); pause(ctx, delay) != nil {
		return
	}
	namespace, name := deployment.GetNamespace(), deployment.GetName()
	ca := testpki.NewCA()
	var webhook *Webhook
	listening := until(ctx, func() bool {
		service, err := cp.Client().Resource(services).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false
		}
		address := fmt.Sprint(reconcile.String(service, "spec", "clusterIP"), ":", reconcile.List(service, "spec", "ports")[0]["port"])
		webhook, err = listen(address, ca, ca.Server(name+"."+namespace+".svc"))
		return err == nil
	})
	if !listening {
		return
	}
	defer webhook.Close()
	reconcile.New(cp.Client(), configurations, injector(cp.Client(), namespace, name, ca.Cert)).Run(ctx)
}

func injector(client dynamic.Interface, namespace, service string, authority []byte) reconcile.Func {
	bundle := base64.StdEncoding.EncodeToString(authority)
	return func(ctx context.Context, configuration *object) error {
		webhooks := reconcile.List(configuration, "webhooks")
		changed := false
		for _, webhook := range webhooks {
			config := &object{Object: webhook["clientConfig"].(fields)}
			if reconcile.String(config, "service", "namespace") == namespace && reconcile.String(config, "service", "name") == service &&
				reconcile.String(config, "caBundle") != bundle {
				config.Object["caBundle"], changed = bundle, true
			}
		}
		if !changed {
			return nil
		}
		return reconcile.Patch(ctx, client.Resource(configurations), configuration, "ca-injector", fields{"webhooks": webhooks})
	}
}
