package generated

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
)

// StandIn is a Source of values that have the right form, cost nothing, and are the same for the same call. They are
// for experiments, and are never installed. Owners are computed from them, so they must stay as they are.
func StandIn(call render.Call) (render.Value, error) {
	value := standIn(call, 0)
	if isConversion(call.Function) && !standInCertificate.MatchString(value.Text) {
		return call.New()
	}
	return value, nil
}

var standInCertificate = regexp.MustCompile(`^-----BEGIN CERTIFICATE-----\n\w{48}\n-----END`)

// standIn returns one of a call's stand-ins. Two variants of a random text differ in each character.
func standIn(call render.Call, variant int) render.Value {
	seed := sha256.Sum256([]byte(drawOf(call).signature()))
	text := func(length int, alphabets ...string) string {
		chars := make([]byte, max(0, length))
		for i := range chars {
			alphabet := alphabets[i%len(alphabets)]
			chars[i] = alphabet[(int(seed[i%len(seed)])+variant)%len(alphabet)]
		}
		return string(chars)
	}
	const lower, upper, digits, hex = "ghijklmnopqrstuv", "GHIJKLMNOPQRSTUV", "123456789", "abcdef"
	mixed := func(length int) string { return text(length, lower, upper, digits) }
	pem := func(kind, body string) string {
		return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n"
	}
	number := func(i int) int { return call.Args[i].(int) }
	var value render.Value
	switch call.Function {
	case "randAlphaNum", "randAscii":
		value.Text = mixed(number(0))
	case "randAlpha":
		value.Text = text(number(0), lower, upper)
	case "randNumeric":
		value.Text = text(number(0), digits)
	case "randBytes":
		value.Text = base64.StdEncoding.EncodeToString([]byte(text(number(0), "\x81\xa6\xcb\xf0")))
	case "randInt":
		// An odd step changes both the quotient and the remainder of the usual divisions.
		value.Text = strconv.Itoa(number(0) + variant*((number(1)-number(0))/2|1))
	case "shuffle":
		value.Text = mixed(utf8.RuneCountInString(call.Args[0].(string)))
	case "uuidv4":
		t := text(30, hex)
		value.Text = fmt.Sprintf("%s-%s-4%s-8%s-%s", t[:8], t[8:12], t[12:15], t[15:18], t[18:])
	case "now":
		value.Text = []string{"2021-01-11T01:11:11.111111111Z", "2032-12-22T22:22:22.222222222Z"}[variant]
	case "htpasswd":
		value.Text = call.Args[0].(string) + ":" + mixed(60)
	case "bcrypt", "encryptAES":
		value.Text = mixed(60)
	case "genPrivateKey":
		value.Text = pem("PRIVATE KEY", mixed(48))
	case "buildCustomCert":
		certificate, _ := base64.StdEncoding.DecodeString(call.Args[0].(string)) // the real call reports a mistake
		key, _ := base64.StdEncoding.DecodeString(call.Args[1].(string))
		value = render.Value{Text: string(certificate), Key: string(key)}
	default:
		value = render.Value{Text: pem("CERTIFICATE", mixed(48)), Key: pem("PRIVATE KEY", text(48, upper, lower))}
		if strings.HasSuffix(call.Function, "WithKey") {
			value.Key = call.Args[len(call.Args)-1].(string)
		}
	}
	return value
}

// similarTo returns a value that has another letter or digit of the same sort wherever a draw has one.
func similarTo(d Draw) render.Value {
	return render.Value{Key: d.Key, Text: strings.Map(func(r rune) rune {
		for _, sort := range [][2]rune{{'a', 'z'}, {'A', 'Z'}, {'0', '9'}} {
			if sort[0] <= r && r <= sort[1] {
				return sort[0] + (r-sort[0]+1)%(sort[1]-sort[0]+1)
			}
		}
		return r
	}, d.Value)}
}
