package test

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ebb/test/ebbserver"
)

// browser calls the console's HTTP interface as its pages do.
type browser struct {
	t      *testing.T
	url    string
	client *http.Client
	proof  string
}

func newBrowser(t *testing.T, server *ebbserver.Server) *browser {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &browser{t: t, url: server.ConsoleURL(), client: &http.Client{Jar: jar}}
}

// send posts a body, or gets if it is nil.
func (b *browser) send(path string, body any, changes ...func(*http.Request)) *http.Response {
	b.t.Helper()
	method, text := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.url+path, strings.NewReader(string(text)))
	check(b.t, err)
	request.Header.Set("Ebb-Proof", b.proof)
	for _, change := range changes {
		change(request)
	}
	response, err := b.client.Do(request)
	check(b.t, err)
	b.t.Cleanup(func() { response.Body.Close() })
	return response
}

// expect checks the status, and that the body has each part, or lacks those that start with "!".
func (b *browser) expect(response *http.Response, status int, parts ...string) string {
	b.t.Helper()
	body, err := io.ReadAll(response.Body)
	check(b.t, err)
	for _, part := range append(parts, "") {
		if part, unwanted := strings.CutPrefix(part, "!"); response.StatusCode != status || strings.Contains(string(body), part) == unwanted {
			b.t.Fatalf("%s: want status %d and %q (unwanted: %v), got %s:\n%.3000s", response.Request.URL.Path, status, part, unwanted, response.Status, body)
		}
	}
	return string(body)
}

func (b *browser) logIn(user, password string) *browser {
	b.t.Helper()
	var login struct{ Proof string }
	check(b.t, json.Unmarshal([]byte(b.expect(b.send("/api/login", map[string]string{"user": user, "password": password}), http.StatusOK)), &login))
	b.proof = login.Proof
	return b
}

func (b *browser) query(sql string, changes ...func(*http.Request)) *http.Response {
	b.t.Helper()
	return b.send("/api/query", map[string]string{"sql": sql}, changes...)
}

func (b *browser) scrape(user, password string) *http.Response {
	b.t.Helper()
	return b.send("/metrics", nil, func(r *http.Request) { r.SetBasicAuth(user, password) })
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	server := startEbb(t, slices.Concat(frozenClock, []string{ebbserver.WithConsole, "--checkpoint-interval=1h", "--log-format=json"})...)
	b, c := newBrowser(t, server), connect(t, server.URL())
	c.must("CREATE STREAM e (k int, v int, ts timestamptz, WATERMARK FOR ts AS ts)",
		"CREATE MATERIALIZED VIEW shares AS SELECT window_start, sum(10 / v) FROM TUMBLE(e, ts, INTERVAL '1 minute') GROUP BY window_start",
		`CREATE MATERIALIZED VIEW "a ""b""" WITH (state_ttl = '1 minute') AS SELECT k, count(*) FROM e WHERE k > 0 GROUP BY k`,
		"CREATE SCHEMA s", "CREATE MATERIALIZED VIEW s.shares AS SELECT DISTINCT k FROM e",
		"INSERT INTO e VALUES (1, 1, '2029-12-31 23:59'), (2, 0, '2029-12-31 23:59'), (0, 1, '2029-12-31 23:59')",
		"SELECT ebb_advance_clock('1 minute')", "INSERT INTO e VALUES (3, 1, '2029-12-31 23:00')", "CHECKPOINT", "ALTER MATERIALIZED VIEW s.shares PAUSE",
		"CREATE USER reader PASSWORD 'r'", "GRANT SELECT ON shares TO reader", "CREATE USER watcher PASSWORD 'w' IN ROLE pg_monitor")
	c.expect(`SELECT rows_out FROM ebb_plans WHERE view_name = 'a "b"' AND step <= 2 ORDER BY step`, "4", "3")

	b.expect(b.send("/healthz", nil), http.StatusOK, "ok")
	b.expect(b.send("/metrics", nil), http.StatusUnauthorized, "!ebb_")
	b.expect(b.scrape("ebb", "wrong"), http.StatusUnauthorized, "!ebb_")
	for user, password := range map[string]string{"ebb": server.Password(), "watcher": "w"} {
		b.expect(b.scrape(user, password), http.StatusOK,
			`ebb_rows_in_total{kind="stream",relation="e"} 4`+"\n",
			`ebb_rows_in_total{kind="materialized view",relation="shares"} 4`+"\n",
			`ebb_watermark_lag_seconds{kind="stream",relation="e"} 120`+"\n",
			`ebb_watermark_timestamp_seconds{kind="stream",relation="e"} 1.89345594e+09`,
			`ebb_late_rows_total{relation="shares"} 1`+"\n", `ebb_failed_rows_total{relation="shares"} 1`+"\n",
			`ebb_state_entries{operator="aggregate",relation="a \"b\""} 1`+"\n", `ebb_state_expired_total{operator="aggregate",relation="a \"b\""} 2`+"\n",
			`ebb_view_running{relation="shares"} 1`, `ebb_view_running{relation="s.shares"} 0`,
			"ebb_checkpoints_total 1\n", "ebb_checkpoint_failures_total 0\n", "!ebb_cache_hits_total 0\n", "!ebb_last_checkpoint_full_bytes 0\n")
	}
	b.expect(b.scrape("reader", "r"), http.StatusOK, `relation="shares"`, `!relation="e"`, `!relation="s.shares"`)

	folder := filepath.Join(server.Dir(), "checkpoints")
	check(t, errors.Join(os.RemoveAll(folder), os.WriteFile(folder, nil, 0o600)))
	if _, err := c.Run("CHECKPOINT"); err == nil {
		t.Fatal("a checkpoint was taken without its folder")
	}
	b.expect(b.scrape("watcher", "w"), http.StatusOK, "ebb_checkpoints_total 1\n", "ebb_checkpoint_failures_total 1\n")

	for line := range strings.Lines(server.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
	if !strings.Contains(server.Log(), `"msg":"login failed","user":"ebb"`) {
		t.Error("the wrong password is not in the log")
	}
}

func TestConsoleQueries(t *testing.T) {
	t.Parallel()
	server := startEbb(t, ebbserver.WithConsole)
	c := connect(t, server.URL())
	c.must("CREATE TABLE t (k int)", "CREATE TABLE secret (k int)", "CREATE USER ann PASSWORD 'a'", "GRANT SELECT, INSERT ON t TO ann")
	b := newBrowser(t, server).logIn("ann", "a")

	b.expect(b.query("INSERT INTO t VALUES (1), (NULL); SELECT k, current_user FROM t ORDER BY k"), http.StatusOK, `"tag":"INSERT 0 2"`, `"rows":[["1","ann"],[null,"ann"]]`)
	b.expect(b.query("TABLE secret"), http.StatusOK, `"code":"42501"`)
	b.expect(b.query("SELECT name FROM ebb_stats UNION ALL SELECT name FROM ebb_history"), http.StatusOK, `"t"`, "!secret")
	b.expect(b.query("SELECT '😀', nope"), http.StatusOK, `"code":"42703"`, `"position":14`)
	b.expect(b.query("INSERT INTO t VALUES (2); SELECT 1 / 0"), http.StatusOK, `"code":"22012"`)
	b.expect(b.query("BEGIN; INSERT INTO t VALUES (3)"), http.StatusOK, "rolled back", "!INSERT 0 1")
	b.expect(b.query("COPY t FROM STDIN"), http.StatusOK, `"code":"0A000"`)
	b.expect(b.query("SELECT generate_series(1, 1000000000)"), http.StatusOK, `"tag":"SELECT 10000","cutOff":true`)
	b.expect(b.query("SELECT '"+strings.Repeat("x", 1<<20)+"'"), http.StatusRequestEntityTooLarge)
	b.expect(b.send("/api/query", 7), http.StatusBadRequest)
	c.expect("SELECT count(*) FROM t", "2")

	// A subscription runs until something ends it.
	subscribe := func() *http.Response {
		response := b.query("SUBSCRIBE t")
		lines := bufio.NewReader(response.Body)
		if head, err := lines.ReadString('\n'); !strings.Contains(head, `"live":true`) {
			t.Fatalf("got %s %q, %v", response.Status, head, err)
		}
		response.Body = io.NopCloser(lines)
		return response
	}
	feed := subscribe()
	c.expect("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'ann' AND query LIKE 'SUBSCRIBE%'", "t")
	b.expect(feed, http.StatusOK, `"code":"57P01"`)
	for range 32 {
		feed = subscribe()
	}
	b.expect(b.query("SELECT 1"), http.StatusTooManyRequests)
	b.expect(b.send("/api/logout", struct{}{}), http.StatusOK)
	b.expect(feed, http.StatusOK, "the login has ended")
	b.expect(b.query("SELECT 1"), http.StatusUnauthorized)

	b = newBrowser(t, server).logIn("ebb", server.Password())
	subscribe()
	check(t, server.Stop())
}

func TestConsoleGuards(t *testing.T) {
	t.Parallel()
	server := startEbb(t, ebbserver.WithConsole, "--http-host=ebb.test")
	c := connect(t, server.URL())
	c.must("CREATE USER ann PASSWORD 'a'", "CREATE ROLE barred PASSWORD 'b' NOLOGIN")
	b := newBrowser(t, server)
	b.expect(b.query("SELECT 1"), http.StatusUnauthorized)
	b.expect(b.send("/api/login", map[string]string{"user": "barred", "password": "b"}), http.StatusUnauthorized)
	if cookies := b.send("/api/login", map[string]string{"user": "ann", "password": "a"}).Cookies(); !cookies[0].HttpOnly || cookies[0].SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", cookies[0])
	}

	b.logIn("ann", "a").expect(b.query("SELECT 1", header("Origin", b.url)), http.StatusOK)
	b.expect(b.query("SELECT 1", header("Origin", "http://other.test")), http.StatusForbidden)
	b.expect(b.query("SELECT 1", header("Sec-Fetch-Site", "same-site")), http.StatusForbidden)
	b.expect(b.query("SELECT 1", header("Ebb-Proof", "")), http.StatusUnauthorized)
	b.expect(b.send("/", nil, func(r *http.Request) { r.Host = "other.test" }), http.StatusMisdirectedRequest, "--http-host")
	page := b.send("/", nil, func(r *http.Request) { r.Host = "ebb.test" })
	if b.expect(page, http.StatusOK, "app.js"); !strings.HasPrefix(page.Header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the page's headers are %v", page.Header)
	}

	c.must("ALTER USER ann PASSWORD 'new'")
	b.expect(b.query("SELECT 1"), http.StatusUnauthorized)

	b.expect(b.scrape("ann", "a"), http.StatusUnauthorized)
	b.expect(b.scrape("ann", "new"), http.StatusOK)

	out, err := ebbserver.Run(binary(t), "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "0.0.0.0:0")
	if err == nil || !strings.Contains(out, "--http 0.0.0.0:0 is beyond loopback") {
		t.Errorf("got %v: %s", err, out)
	}
}
