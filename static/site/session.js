// Some browsers keep "no-store" pages in the back/forward cache. This discards a page restored after a logout.
(() => {
  // The server rotates this cookie on login and on logout. The session cookie is HttpOnly.
  const getCsrfCookies = () => document.cookie.split("; ").filter((cookie) => cookie.startsWith("csrftoken=")).join();
  const initialCookies = getCsrfCookies();
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted || getCsrfCookies() === initialCookies) return;
    document.documentElement.replaceChildren();
    location.reload();
  });
})();
