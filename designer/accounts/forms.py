from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth.models import User

from orchestration.errors import BadInput

from .actions import plain_username
from .models import Role, Token, Workspace

PASSWORD_HELP = "At least 10 characters."


def first_mistake(form: forms.BaseForm) -> BadInput:
    """For a form of a field or two, whose mistakes are shown as a toast."""
    field = next(field for field in form if field.errors)
    return BadInput(f"{field.label}: {field.errors[0]}")


class Named(forms.BaseForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["first_name"].label = "Your name"
        self.fields["first_name"].help_text = "Shown beside your changes and approvals."
        self.fields["username"].help_text = "What you sign in with. An email address will do."

    def clean_username(self) -> str:
        return plain_username(self.cleaned_data["username"])


class WithPassword(forms.BaseForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.widget.attrs.pop("autofocus", None)
            if name.endswith("password1"):
                field.help_text = PASSWORD_HELP
            elif name.endswith("password2"):
                field.label, field.help_text = f"{name[:-1].replace('_', ' ').capitalize()} again", ""


class SignIn(auth.AuthenticationForm):
    error_messages = {
        **auth.AuthenticationForm.error_messages,
        "invalid_login": "That username and password do not match.",
    }

    def clean_username(self) -> str:
        return plain_username(self.cleaned_data["username"])


class Profile(Named, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["first_name", "username"]


class NewAccount(Named, WithPassword, auth.BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["first_name", "username"]


class SetPassword(WithPassword, auth.SetPasswordForm):  # type: ignore[type-arg]
    pass


class ChangePassword(WithPassword, auth.PasswordChangeForm):
    pass


class Invite(forms.Form):
    note = forms.CharField(label="Who it is for", max_length=200, required=False)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.EDITOR)


class NewToken(forms.ModelForm):  # type: ignore[type-arg]
    name = forms.CharField(label="What it is for", max_length=200)

    class Meta:
        model = Token
        fields = ["name", "published_only"]
        labels = {"published_only": "Only for published workflows"}
        help_texts = {"published_only": "It can run them, and cannot see drawings, prompts or other runs."}


class NewWorkspace(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Workspace
        fields = ["name"]


class WorkspaceSettings(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Workspace
        fields = ["name", "runs_per_minute", "runs_per_day", "dollars_per_day"]
        labels = {
            "runs_per_minute": "Most runs a minute",
            "runs_per_day": "Most runs a day",
            "dollars_per_day": "Most dollars a day",
        }
        help_texts = {"dollars_per_day": "Counts only runs whose models' prices are known."}
