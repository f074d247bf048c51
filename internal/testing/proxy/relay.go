package proxy

import (
	"bytes"
	"net"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// Relay puts the API server at a distance: it passes TCP bytes on after a delay, without limiting their rate.
type Relay struct {
	listener net.Listener
	config   *rest.Config
}

// StartRelay listens on a free loopback port and adds roundTrip to each exchange, half in each direction.
func StartRelay(upstream *rest.Config, roundTrip time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go connect(client, strings.TrimPrefix(upstream.Host, "https://"), roundTrip/2)
		}
	}()
	config := rest.CopyConfig(upstream)
	config.Host = "https://" + listener.Addr().String()
	return &Relay{listener: listener, config: config}, nil
}

// Config returns how to reach the API server through the relay.
func (r *Relay) Config() *rest.Config { return rest.CopyConfig(r.config) }

// Close stops new connections. An open one lasts until either side closes it.
func (r *Relay) Close() { r.listener.Close() }

func connect(client net.Conn, address string, delay time.Duration) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		client.Close()
		return
	}
	go copyLate(server, client, delay)
	copyLate(client, server, delay)
}

func copyLate(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 4096)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			from.Close() // which ends the reader, and so this loop
		}
	}
}
