greeting: "say \"héllo\" \\ 😀\tnow"
