from django.urls import path

from .views import entering, own, workspace

app_name = "accounts"
urlpatterns = [
    path("sign-in", entering.sign_in, name="sign_in"),
    path("sign-in/<slug:secret>", entering.follow_link, name="link"),
    path("sign-out", entering.sign_out, name="sign_out"),
    path("join/<slug:secret>", entering.join, name="join"),
    path("reset/<slug:secret>", entering.reset, name="reset"),
    path("account/", own.account, name="account"),
    path("tokens/", own.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke", own.revoke_token, name="revoke_token"),
    path("members/", workspace.people, name="members"),
    path("members/<int:member_id>/role", workspace.change_role, name="role"),
    path("members/<int:member_id>/remove", workspace.remove, name="remove"),
    path("members/<int:member_id>/reset", workspace.reset_link, name="reset_link"),
    path("invitations/new", workspace.invite, name="invite"),
    path("invitations/<int:invitation_id>/withdraw", workspace.withdraw, name="withdraw"),
    path("workspace/", workspace.change, name="workspace"),
    path("workspaces/new", workspace.create, name="new_workspace"),
    path("workspaces/<uuid:workspace_id>/enter", workspace.switch, name="switch"),
]
